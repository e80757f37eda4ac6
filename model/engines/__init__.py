"""Three ways to make the same AdamW step."""
