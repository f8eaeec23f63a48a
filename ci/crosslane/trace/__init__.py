"""What a runner executes, read from QEMU's log. docs/cost.md describes the method."""
