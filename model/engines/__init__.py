"""Three ways to make the same AdamW step: autograd on the plain pass, and fused or batched on the fold."""
