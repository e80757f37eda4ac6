"""Networks that multiply in a group, and their training."""
