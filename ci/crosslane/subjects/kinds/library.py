"""The bundled kernel library, or a copy of it."""

import re
from collections.abc import Mapping
from pathlib import Path

from crosslane.config.matrix import Target
from crosslane.subjects.record import Subject
from crosslane.subjects.snapshot import read_tree
from crosslane.support.errors import InputError
from crosslane.support.paths import clone_dir

_MARKER = "include/crosslane_kernels.h"
# The runner is always the installed one, which speaks this package's protocol. Reports lie among
# the sources when crosslane is run from inside them.
_NO_SOURCE = re.compile(
    r"runner|.*\.(md|html|xml|zip|jsonl|previous)"
    r"|(.*/)?(results|review|coverage|compare|bench|drift|mutation)\.json"
)


class BundledLibrary(Subject):
    name = "native"
    title = "crosslane's kernel library"
    option = "kernels"
    help = "default: this clone's native/, or the bundled"
    adapter = "library"
    same_bits = has_portable_tier = has_every_fast_path = has_plain_remainder = True
    portable_functions = r"cl_\w+_generic"
    entry_points = ("cl_{op}",)
    before_threads = "cl_mul_mat"

    @classmethod
    def find(cls, folder: Path) -> Path | None:
        return next((at for at in (folder, folder / "native") if (at / _MARKER).is_file()), None)

    @classmethod
    def read(cls, folder: Path) -> tuple[Path, dict[str, bytes]]:
        root = cls.find(folder)
        if root is None:
            raise InputError(f"{folder} is no copy of {cls.title}: it has no {_MARKER}")
        return root, read_tree(root, cls.name, lambda path: not _NO_SOURCE.fullmatch(path))

    @classmethod
    def default_folder(cls) -> Path:
        return clone_dir() / "native"

    def cmake_options(self, target: Target) -> Mapping[str, str]:
        """The library takes its best tier, and a real CPU may have more than the target."""
        beyond, tier = target.arch.tiers_beyond_qemu, target.tier_of(self.name)
        above = beyond[beyond.index(tier) + 1 :] if tier in beyond else beyond
        return {"CROSSLANE_WITHOUT_TIERS": ";".join(above)} if above else {}


SUBJECT = BundledLibrary
