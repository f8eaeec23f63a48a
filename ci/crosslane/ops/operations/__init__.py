"""Each module here defines OPS, the records of some operations."""
