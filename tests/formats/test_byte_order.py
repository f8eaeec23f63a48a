"""Blocks in big-endian form."""

import numpy as np
import pytest

from crosslane.formats.blocks import FORMATS, Q8_BLOCKS
from crosslane.formats.byte_order import fields_of, in_byte_order
from crosslane.guest.protocol import guest_rows
from crosslane.ops.call import Tensor


def random_rows(name):
    return np.random.default_rng(0).integers(0, 256, (2, 3 * FORMATS[name].size), np.uint8)


@pytest.mark.parametrize("name", FORMATS)
def test_fields_lie_apart_inside_the_block_and_convert_back(name):
    covered = [at for offset, size in fields_of(name) for at in range(offset, offset + size)]
    assert len(covered) == len(set(covered)) and set(covered) <= set(range(FORMATS[name].size))
    rows = random_rows(name)
    assert (in_byte_order(name, in_byte_order(name, rows, "big"), "big") == rows).all()
    assert in_byte_order(name, rows, "little") is rows


@pytest.mark.parametrize(
    ("name", "layout"), [*Q8_BLOCKS.items(), ("f32", "<u4"), ("bf16", "<u2"), ("i64", "<u8")]
)
def test_numpy_swaps_the_same_bytes(name, layout):
    rows = random_rows(name)
    assert in_byte_order(name, rows, "big").tobytes() == rows.view(layout).byteswap().tobytes()


@pytest.mark.parametrize(("name", "elements"), [("q9_9", 96), ("q4_0", 128)])
def test_a_format_that_only_the_subject_knows_is_left_alone(name, elements):
    rows = random_rows("q4_0")
    assert guest_rows(Tensor("weights", name, rows, elements), rows, "big") is rows
