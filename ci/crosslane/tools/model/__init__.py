"""What one token of a whole model costs, from the header of its file."""
