"""Which instructions ran at all. QEMU logs a block once, as it translates it, so this is cheap."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crosslane.config.matrix import Target
from crosslane.guest.session import Guest
from crosslane.toolchain.engines import Engine
from crosslane.trace.binary import read_runner
from crosslane.trace.blocks import parse_listing
from crosslane.trace.tracer import logged_launch


@contextmanager
def covering(engine: Engine, target: Target, runner: Path) -> Iterator[tuple[Guest, set[int]]]:
    """A guest, and a set that holds the address of each executed instruction after the block.

    Code that lies before or after all of the subject's is left out.
    The guest does not survive a crash, so give it only calls that are known to return.
    """
    addresses: set[int] = set()
    own = [function for function in read_runner(runner).functions if function.in_subject]
    options = ["-d", "in_asm", "-dfilter", f"{own[0].start:#x}..{own[-1].start + own[-1].size:#x}"]
    with tempfile.TemporaryFile() as log:
        with Guest(logged_launch(engine, target, runner, options), log) as guest:
            yield guest, addresses
        log.seek(0)
        addresses.update(one.address for one in parse_listing(log.read().splitlines()))
