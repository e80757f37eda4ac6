"""Irreducible matrices, and the real isotypic blocks that they span."""
