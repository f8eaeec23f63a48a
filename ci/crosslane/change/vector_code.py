"""Whether a function has vector code that someone wrote, and not only what a compiler made."""

import re

from crosslane.audit.run import Audit
from crosslane.audit.stacks import read_stacks
from crosslane.toolchain.engines import Engine
from crosslane.trace.binary import read_runner

_WRITTEN = re.compile(
    rb"\b(_mm\d*_|__riscv_v|__la?sx_|vec_\w+\(|s?v\w+_(b?f|[su])\d+\b|_*asm)|_VEC_|\bGGML_F\d+C?x"
)
_STEP = 4  # bytes: nearly every instruction has an address among these


def has_written_vectors(engine: Engine, done: Audit, target: str, name: str) -> bool:
    ready, subject = done.ready[target], done.job.subject
    runner = read_runner(ready.runner.path)
    if name not in runner.addresses:
        return False
    function = runner.function_at(runner.addresses[name])
    addresses = range(function.start, function.start + function.size, _STEP)
    stacks = read_stacks(engine, ready.target.arch, ready.runner.path, subject, addresses)
    places = {(frame.file, frame.line) for stack in stacks.values() for frame in stack}
    texts = {file: subject.files[file].splitlines() for file, _ in places}
    return any(_WRITTEN.search(b"".join(texts[file][line - 1 : line])) for file, line in places)
