"""The kernel that takes pairs from the folded tables to the loss, and back. Start with `kernel.py`."""
