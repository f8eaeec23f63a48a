"""Whole CMake projects on both sides of a change: building, comparing and timing them."""
