"""Activations that no block can hold are refused, and the other limits are as documented."""

import numpy as np
import pytest

from crosslane import kernels
from library_support import REPACKED_TYPES, WEIGHT_TYPES, each_tier, floats, weights  # noqa: F401

Q8_0_LIMIT = np.float32(127 * 65520)


@pytest.mark.parametrize("name", WEIGHT_TYPES[1:])
def test_activations_that_cannot_be_quantized_are_refused(name):
    activation, matrix = kernels.types()[name].activation, weights(name, 8, 256)
    forms = [matrix, kernels.repack(name, matrix)] if name in REPACKED_TYPES else [matrix]
    too_large = [Q8_0_LIMIT, -Q8_0_LIMIT, 1e8] if activation == "q8_0" else []
    for value in (np.nan, np.inf, -np.inf, *too_large):
        x, out = floats(3, 256), np.zeros((3, 8), np.float32)
        x[2, 200] = value
        if np.isfinite(value):
            assert not np.isfinite(kernels.dot(name, matrix[0], kernels.quantize(activation, x[2])))
        else:
            with pytest.raises(ValueError, match=f"values must be finite.* to {activation}"):
                kernels.quantize(activation, x)
        for form in forms:
            with pytest.raises(ValueError, match="activations must be finite"):
                kernels.mul_mat(name, form, x, out=out)
        assert not out.any()


@pytest.mark.usefixtures("each_tier")
@pytest.mark.parametrize("name", WEIGHT_TYPES)
def test_the_largest_activations_give_finite_products(name):
    is_narrow = kernels.types()[name].activation == "q8_0"
    x = np.sign(floats(5, 256)) * np.nextafter(Q8_0_LIMIT if is_narrow else np.float32(1e20), 0)
    assert np.isfinite(kernels.mul_mat(name, weights(name, 8, 256), x.astype(np.float32))).all()


@pytest.mark.usefixtures("each_tier")
def test_the_limits_that_are_only_stated():
    ones = np.ones(32, np.float32)
    assert not kernels.dequantize("q8_0", kernels.quantize("q8_0", ones * 3.7e-6)).any()
    assert kernels.dequantize("q8_0", kernels.quantize("q8_0", ones * 3.8e-6)).all()
    assert not kernels.rms_norm(ones * 1e19, 1e-5).any()
    assert np.isnan(kernels.rms_norm(ones * 0, 0)).all()
    assert np.isnan(kernels.soft_max(ones * 1e38, 10)).all()
