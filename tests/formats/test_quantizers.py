"""The weight quantizers, judged by what `gguf` decodes from their bytes."""

import numpy as np
import pytest
from gguf.quants import IQ4_NL

from crosslane.formats.blocks import FORMATS, decode
from crosslane.formats.quantizers import quantize

SEARCHED = ("q6_K", "q5_K", "q4_K", "iq4_nl", "iq4_xs")
pytestmark = pytest.mark.filterwarnings("error")


def weights(rows=64):
    return np.random.default_rng(0).normal(0, 0.05, (rows, 768)).astype(np.float32)


def round_trip(name, values):
    return decode(name, quantize(name, values))


def without_search(name, values):
    """Each group's range laid on the levels' range, with scales of unlimited precision."""
    groups = values.reshape(-1, 16 if name == "q6_K" else 32)
    if name in ("q4_K", "q5_K"):
        low, step = groups.min(1)[:, None], np.ptp(groups, 1)[:, None]
        step /= 15 if name == "q4_K" else 31
        return (np.rint((groups - low) / step) * step + low).reshape(values.shape)
    levels = np.arange(-32, 32) if name == "q6_K" else np.array(IQ4_NL.kvalues)
    step = np.take_along_axis(groups, np.abs(groups).argmax(1)[:, None], 1) / levels[0]
    nearest = np.abs((groups / step)[..., None] - levels).argmin(-1)
    return (levels[nearest] * step).reshape(values.shape)


@pytest.mark.parametrize("name", SEARCHED)
def test_the_search_beats_plain_rounding(name):
    values = weights()
    searched = np.square(round_trip(name, values) - values).sum()
    assert searched < 0.9 * np.square(without_search(name, values) - values).sum()


@pytest.mark.parametrize("name", SEARCHED)
@pytest.mark.parametrize("magnitude", [0.01, 1, 1e4])
def test_groups_of_unequal_size_and_sign_keep_their_places(name, magnitude):
    rng = np.random.default_rng(1)
    sizes = rng.uniform(0.3, 1, (64, 24)).repeat(32, axis=1)
    values = ((weights() + rng.choice([-0.05, 0, 0.05], (64, 1))) * sizes * magnitude).astype("f4")
    errors = np.abs(round_trip(name, values) - values).reshape(-1, 256).max(axis=1)
    step = {"q6_K": 1 / 26, "q5_K": 2 / 31}.get(name, 1 / 7)
    assert np.all(errors <= step * np.abs(values).reshape(-1, 256).max(axis=1))


@pytest.mark.parametrize("name", SEARCHED)
@pytest.mark.parametrize("value", [0, 1, -1, 0.37])
def test_constant_rows(name, value):
    values = np.full((2, 256), value, np.float32)
    np.testing.assert_allclose(round_trip(name, values), values, rtol=2e-3)


@pytest.mark.parametrize("name", SEARCHED)
@pytest.mark.parametrize("magnitude", [1e-40, 1e-20, 1e12])
def test_weights_beyond_the_format_stay_finite(name, magnitude):
    assert np.isfinite(round_trip(name, weights(4) * np.float32(magnitude))).all()


@pytest.mark.parametrize("name", SEARCHED)
def test_chunks_change_nothing(name):
    values = weights(200)
    packed = quantize(name, values)
    assert packed.shape == (200, 768 // FORMATS[name].block * FORMATS[name].size)
    assert np.array_equal(packed[165:175], quantize(name, values[165:175]))


def test_a_row_must_be_whole_blocks():
    with pytest.raises(ValueError, match="whole number of q6_K blocks"):
        quantize("q6_K", np.zeros((4, 64), np.float32))
