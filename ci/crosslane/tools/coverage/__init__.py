"""Which ISA-specific lines of a tree the targets compile, and the cases execute."""
