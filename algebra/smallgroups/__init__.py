"""A presentation for every group of order up to 256, under the numbers of GAP's SmallGrp library."""

LARGEST_ORDER = 256
