"""Where does the product form, and how do the logits read it?"""
