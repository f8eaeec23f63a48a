"""The cases notice faults in the library's tiled products."""

import json

import pytest

from support import crosslane

FILES = "form*", "f16_panels.c", "unpack.*", "cells.h", "nibble_pairs.h"


@pytest.mark.slow
@pytest.mark.parametrize("target", ["x86-avx2", "arm-i8mm", "arm-dotprod", "riscv-vl128"])
def test_mutants_of_the_panels_are_killed(tmp_path, target):
    files = [word for name in FILES for word in ("--file", f"*/{name}")]
    options = "--count", "30", "--no-other-targets", "--engine", "rootfs", "--out", tmp_path
    crosslane("mutate", target, *files, *options, expect=0)
    found = json.loads((tmp_path / "mutation.json").read_text())["targets"][target]
    assert found["killed"] + found["survived"] == 30 and found["killed"] >= 27
