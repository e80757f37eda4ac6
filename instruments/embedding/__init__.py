"""Which parts of the embedding does the network need?"""
