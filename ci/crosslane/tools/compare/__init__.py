"""What a change to a subject costs, and what it changed in the built binaries."""
