"""Time cold builds of a ggml tree in this checkout and in another revision of crosslane, in turns.

python benchmarks/cold_build.py REVISION GGML [TARGET ...]

Each run has an empty cache but for the toolchain, and tests a few cases that every revision has.
"""

import argparse
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from crosslane.support.background import idle_seconds, usable_cores
from crosslane.support.paths import cache_dir
from machine import machine_name

ROOT = Path(__file__).resolve().parents[1]


def cold(checkout: Path, arguments: list[str]) -> tuple[float, float]:
    """Wall seconds, and the busy seconds of all cores: a sandbox hides those of its compilers."""
    with tempfile.TemporaryDirectory() as cache:
        for name in "toolchains", "tools":
            if (cache_dir() / name).exists():
                Path(cache, name).symlink_to(cache_dir() / name)
        environment = os.environ | {"PYTHONPATH": str(checkout / "ci"), "CROSSLANE_CACHE": cache}

        def run(name: str, *words: str) -> None:
            command = [sys.executable, "-m", "crosslane", name, "--engine", "rootfs", *words]
            done = subprocess.run(
                command, cwd=checkout, env=environment, capture_output=True, text=True, check=False
            )
            if done.returncode > 1:
                sys.exit(done.stdout + done.stderr)

        Path(cache, "empty.c").write_text("int main(void) { return 0; }")
        run("run", "x86-scalar", "--", f"{cache}/empty.c")  # fetches what the toolchain lacks
        start, idle = time.monotonic(), idle_seconds()
        run("test", *arguments, "--out", f"{cache}/out")
        wall = time.monotonic() - start
        return wall, usable_cores() * wall - (idle_seconds() - idle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("ggml", type=Path)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("-k", default="vec_dot-q4_0-random")
    parser.add_argument("--rounds", type=int, default=1)
    own = parser.parse_args()
    arguments = [*own.targets, "--ggml", str(own.ggml.resolve()), "-k", own.k]
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", own.revision])
    print(f"crosslane test {' '.join(arguments)}, cold, on {machine_name()}")
    with tempfile.TemporaryDirectory() as old, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(old)
        for _ in range(own.rounds):
            walls = []
            for label, checkout in (own.revision, Path(old)), ("this checkout", ROOT):
                wall, busy = cold(checkout, arguments)
                print(f"{label}: {wall:.0f} s, and {busy:.0f} CPU seconds", flush=True)
                walls.append(wall)
            print(f"Ratio of wall times: {walls[1] / walls[0]:.2f}")


if __name__ == "__main__":
    main()
