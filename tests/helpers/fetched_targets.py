"""The targets whose compilers are fetched on first use."""

import pytest
from more_itertools import map_reduce

from crosslane.config.matrix import load_matrix
from crosslane.toolchain.engines.base import core_architectures
from support import ROOT

_CORE = core_architectures()
_TARGETS = [
    target
    for target in load_matrix(ROOT / "matrix.yaml").targets.values()
    if target.arch not in _CORE and not target.ladder
]
_BY_ARCH = map_reduce(_TARGETS, lambda target: target.arch)

FETCHED = tuple(target.name for target in _TARGETS)
ONE_OF_EACH = tuple(max(own, key=lambda one: len(one.features)).name for own in _BY_ARCH.values())
IN_EVERY_RUN = "s390x-vxe", "armv7-neon"  # one is big-endian, and one has 32-bit pointers


def slow_if_fetched(targets, but=()):
    """As parameters of a test, so that the quick tests fetch no more than they must."""
    slow = set(FETCHED).difference(but)
    return [
        pytest.param(name, marks=pytest.mark.slow) if name in slow else name for name in targets
    ]
