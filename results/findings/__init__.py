"""What the stored campaigns show, as docs/findings.md."""
