"""The instruments that ask whether the network runs its program."""
