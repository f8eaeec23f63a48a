"""A running runner: its protocol, and where it runs."""
