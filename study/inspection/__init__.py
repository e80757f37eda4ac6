"""Reading one network that may have been trained anywhere."""
