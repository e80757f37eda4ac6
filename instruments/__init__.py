"""One file per question: a network and a verified group go in, and numbers come out."""

VERSION = 1  # raised whenever a definition changes, so that a study takes its stored readings again
