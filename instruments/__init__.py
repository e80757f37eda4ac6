"""One file per question: a network and a verified group go in, and numbers come out."""

VERSION = 1  # raised whenever a definition changes, so that a study takes its stored readings again
MAX_ORDER = 1024  # above this, one table of activations no longer fits a laptop's memory
