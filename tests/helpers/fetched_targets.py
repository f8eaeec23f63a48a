"""The targets whose compilers are fetched on first use."""

import pytest

FETCHED = "ppc-power9", "ppc-power10", "s390x-vxe", "loong-lasx", "loong-lsx", "armv7-neon"
ONE_OF_EACH = "ppc-power10", "s390x-vxe", "loong-lasx", "armv7-neon"
IN_EVERY_RUN = "s390x-vxe", "armv7-neon"  # one is big-endian, and one has 32-bit pointers


def slow_if_fetched(targets, but=()):
    """As parameters of a test, so that the quick tests fetch no more than they must."""
    slow = set(FETCHED).difference(but)
    return [pytest.param(name, marks=[pytest.mark.slow] * (name in slow)) for name in targets]
