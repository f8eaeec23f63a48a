"""Errors, the console and files."""
