"""Generates SIMD variants with one fault each, and for each an input that proves it wrong."""
