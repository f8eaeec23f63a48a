"""Failure bundles: shrink a case, pack it, and run it again elsewhere."""
