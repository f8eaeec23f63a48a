"""Run a language model on each target's kernels, and compare what it says."""
