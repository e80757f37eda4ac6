"""From generators and relators to a Cayley table, and back."""
