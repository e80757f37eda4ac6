"""Circuits of neurons: the cosets that they read and write, and ρ-sets."""
