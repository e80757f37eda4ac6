"""What every instrument is built from."""
