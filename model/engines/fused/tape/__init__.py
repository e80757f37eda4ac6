"""The fold and its gradient, recorded from torch and replayed as compiled loops."""
