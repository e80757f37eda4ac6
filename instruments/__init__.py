"""One file per question: a network and a verified group go in, and numbers come out."""

MAX_ORDER = 1024  # above this, one table of activations no longer fits a laptop's memory
