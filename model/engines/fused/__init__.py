"""The default training path: one seed on one core, with a fused pair stage."""
