"""Find out what algorithm a small network learns when it multiplies in a finite group."""
