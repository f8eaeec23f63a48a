"""The checkout's own virtual environment, made on first use. Needs the standard library only."""

import fcntl
import hashlib
import importlib.metadata
import importlib.util
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / ".venv"


def python(*extras: str) -> str:
    """An interpreter that has crosslane's dependencies: this one if it does, else .venv's."""
    if Path(sys.prefix) != FOLDER and _has_requirements(extras):
        return sys.executable
    return venv_python(*extras)


def venv_python(*extras: str) -> str:
    interpreter = FOLDER / "bin/python"
    recipe = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()[:16]
    stamps = [FOLDER / f"installed-{recipe}-{name}" for name in ("base", *extras)]
    with (ROOT / "pyproject.toml").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not all(stamp.exists() for stamp in stamps):
            print(f"Installing crosslane's dependencies into {FOLDER}", file=sys.stderr)
            if not (FOLDER / "bin/pip").exists():
                _create(interpreter)
            project = f".[{','.join(extras)}]" if extras else "."
            _call(interpreter, "-m", "pip", "install", "-qq", "--editable", project)
            for stamp in stamps:
                stamp.touch()
    return str(interpreter)


def _has_requirements(extras: tuple[str, ...]) -> bool:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *(project["optional-dependencies"][e] for e in extras)]
    try:
        for requirement in (requirement for group in groups for requirement in group):
            importlib.metadata.version(re.split(r"[^\w.-]", requirement)[0])
    except importlib.metadata.PackageNotFoundError:
        return False
    return True


def _create(interpreter: Path) -> None:
    has_ensurepip = importlib.util.find_spec("ensurepip") is not None
    venv.create(FOLDER, symlinks=True, with_pip=has_ensurepip)
    if has_ensurepip:
        return
    if not shutil.which("apt-get"):
        print("This Python cannot install pip. Install its venv package.", file=sys.stderr)
        sys.exit(3)
    # Debian's python3 comes without pip, and only root could install it.
    apt = runpy.run_path(str(ROOT / "ci/crosslane/toolchain/engines/apt.py"))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            apt["unpack"](apt["download"](["python3-pip-whl"], Path(scratch)), scratch)
        except subprocess.CalledProcessError as error:
            sys.stderr.buffer.write(error.stderr)
            _give_up(error.cmd[0])
        wheel = next(Path(scratch).rglob("pip-*.whl"))
        _call(interpreter, wheel / "pip", "install", "-qq", "--ignore-installed", wheel)


def _call(*argv: str | Path) -> None:
    if subprocess.run(argv, cwd=ROOT, check=False).returncode:
        _give_up(argv[0])


def _give_up(program: str | Path) -> None:
    print(f"`{program}` failed. Check the network, and run again.", file=sys.stderr)
    sys.exit(3)
