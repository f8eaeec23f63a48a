"""Judge a change. It is untested until the compiler and a run say otherwise: docs/review.md."""
