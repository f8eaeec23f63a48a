"""The matrix file."""
