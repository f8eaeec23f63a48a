"""What the oracles of several operations share. None of it shares code with any subject.

docs/error-bounds.md derives the bounds.
"""
