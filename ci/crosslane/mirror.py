"""Keep a copy of some sources in an engine's work folder, sending only what changed.

Files are compared by content. So a checkout, a restored cache or another copy of the same tree
rebuilds nothing, and a file that goes back in time is still noticed.
"""

import io
import json
import tarfile
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from crosslane.engines import Engine
from crosslane.files import digest

_MANIFEST = "manifest.json"


def mirror(
    engine: Engine,
    files: Mapping[str, bytes],
    folder: PurePosixPath,
    executable: Collection[str] = (),
) -> None:
    """Make `folder`/src hold exactly these files. The caller holds a lock on the folder."""
    try:
        present = json.loads(engine.run(["cat", str(folder / _MANIFEST)]).stdout)
    except ValueError:
        present = {}
        engine.check(["rm", "-rf", str(folder)])
        engine.check(["mkdir", "-p", str(folder / "src")])
    wanted = {name: digest(content) for name, content in files.items()}
    if present == wanted:
        return
    changed = [name for name in wanted if present.get(name) != wanted[name]]
    gone = [name for name in present if name not in wanted]

    # Until the last member lands, the manifest distrusts every file that is about to change.
    in_doubt = present | dict.fromkeys([*changed, *gone], "")
    if gone:
        _send(engine, folder, [(_MANIFEST, json.dumps(in_doubt).encode(), False)])
        names = b"\0".join(bytes(folder / "src" / name) for name in gone)
        engine.check(["xargs", "-0", "rm", "-f"], stdin=names)
    members = [(_MANIFEST, json.dumps(in_doubt).encode(), False)]
    members += [(f"src/{name}", files[name], name in executable) for name in changed]
    _send(engine, folder, [*members, (_MANIFEST, json.dumps(wanted).encode(), False)])


def _send(engine: Engine, folder: PurePosixPath, members: list[tuple[str, bytes, bool]]) -> None:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content, is_executable in members:
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755 if is_executable else 0o644
            tar.addfile(member, io.BytesIO(content))
    extract = ["tar", "--extract", "--touch", "--no-same-owner", "--directory", str(folder)]
    engine.check(extract, stdin=archive.getvalue())
