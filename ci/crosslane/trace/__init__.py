"""What a runner executes, read from QEMU's log of each block that it translates or executes.

The log comes through a pipe, so a long trace needs no more memory than a short one. A count covers
the subject and what it calls in the C library, but not the runner, set-up on first use or padding.
"""
