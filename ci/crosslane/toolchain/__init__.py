"""Compilers and QEMU, and builds with them."""
