"""Groups built from parts: families, permutations, matrices and products. Nothing here reads text."""
