"""From what a user asks for to cells, and what they will cost."""
