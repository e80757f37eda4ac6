"""The pictures that this field draws. Each function returns a matplotlib Figure, and none uses pyplot."""
