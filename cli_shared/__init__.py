"""What `python -m verify` and `python -m study` share: errors, options, tables, files and progress."""
