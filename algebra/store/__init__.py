"""The cache on disk, and what its entries hold."""
