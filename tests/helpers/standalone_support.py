"""Build and run a bundle's repro.c in the toolchain, as its own comment says."""

import io
import re
import shlex
import tarfile
from contextlib import contextmanager


@contextmanager
def scratch(engine):
    folder = engine.check(["mktemp", "-d", f"{engine.work}/repro-test.XXXXXX"]).text.strip()
    try:
        yield folder
    finally:
        engine.check(["rm", "-rf", folder])


def put(engine, folder, files):
    """What is written again is newer than all that was built from it."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    engine.check(["tar", "-xm", "--no-same-owner", "-C", folder], stdin=buffer.getvalue())


def commands_in(program):
    return re.search(r"(?ms)^mkdir .*?(?=^\*/)", program.decode())[0]


def follow_commands(engine, folder, program, sources):
    """`sources` is a folder in `folder`. The toolchain has Ninja, and no make."""
    put(engine, folder, {"repro.c": program})
    settings = (
        f"cd {folder}; export CMAKE_GENERATOR=Ninja SOURCES={shlex.quote(f'{folder}/{sources}')}"
    )
    *build, run = commands_in(program).splitlines()
    built = engine.run(["sh", "-ec", "\n".join([settings, *build])])
    assert built.status == 0, built.log[-4000:]
    return engine.run(["sh", "-ec", f"{settings}\n{run}"])
