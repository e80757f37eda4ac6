"""Vector instructions for numba."""
