"""A model's answers to all pairs of tokens, and the group that they are the table of.

A *token* is a number that the model takes or gives, and an *element* is a number in a group's table.
"""
