"""Scratch libraries with a functions file."""

import shutil
from pathlib import Path

from support import ROOT

EXAMPLE = ROOT / "examples/pixels"
PLANTED = ROOT / "tests/data/planted_functions.yaml"


def copy_example(folder):
    return Path(shutil.copytree(EXAMPLE, folder / "pixels"))


def write_files(folder, files):
    """Returns the functions file."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "functions.yaml"
