"""`crosslane.kernels` uses arrays where they lie, and says what is wrong with those it cannot."""

import dataclasses
import tracemalloc

import gguf
import numpy as np
import pytest

from crosslane import kernels as k
from library_support import REPACKED_TYPES, WEIGHT_TYPES, assert_same_bits, decode, floats, weights


def test_types_are_ggufs():
    for name, info in k.types().items():
        theirs = gguf.GGMLQuantizationType[name.upper()]
        assert info.id == theirs
        assert (info.block_elements, info.block_bytes) == gguf.GGML_QUANT_SIZES[theirs]
    assert {name for name, info in k.types().items() if info.is_weight} == set(WEIGHT_TYPES)
    assert {name for name, info in k.types().items() if info.can_repack} == set(REPACKED_TYPES)


def test_rows_may_lie_apart():
    matrix, activations = weights("q6_K", 40, 512)[::2, :210], floats(12, 300)[::2, 7:263]
    expected = k.mul_mat("q6_K", matrix.copy(), activations.copy())
    for form in (matrix, k.repack("q6_K", matrix)):
        canvas = np.full((6, 25), 7, np.float32)
        out = canvas[:, 2:22]
        assert k.mul_mat("q6_K", form, activations, out=out) is out
        assert_same_bits(out, expected)
        assert (canvas[:, :2] == 7).all() and (canvas[:, 22:] == 7).all()
    assert_same_bits(k.dequantize("q6_K", matrix), decode("q6_K", matrix))


def test_a_read_only_mapped_file_is_not_copied(tmp_path):
    matrix, activations = weights("q8_0", 1024, 2048), floats(2048)
    np.save(tmp_path / "weights.npy", matrix)
    mapped = np.load(tmp_path / "weights.npy", mmap_mode="r")
    tracemalloc.start()
    actual = k.mul_mat("q8_0", mapped[::2], activations)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 8
    assert_same_bits(actual, k.mul_mat("q8_0", matrix, activations)[::2])


def test_row_operations_work_in_place():
    for operation in (k.silu, k.soft_max, lambda x, **out: k.rms_norm(x, 1e-6, **out)):
        x = floats(3, 45)
        expected = operation(x)
        assert operation(x, out=x) is x
        assert_same_bits(x, expected)


@pytest.mark.parametrize("name", WEIGHT_TYPES)
def test_get_rows(name):
    table, ids = weights(name, 9, 256), [8, 0, 3, 3]
    assert_same_bits(k.get_rows(name, table, ids), decode(name, table)[ids])


def test_empty_arrays():
    assert k.mul_mat("q4_K", weights("q4_K", 3, 0), floats(2, 0)).tolist() == [[0] * 3] * 2
    assert k.mul_mat("q4_K", k.repack("q4_K", weights("q4_K", 0, 256)), floats(256)).shape == (0,)
    assert k.mul_mat("q4_K", weights("q4_K", 3, 256), floats(0, 256)).shape == (0, 3)
    assert k.get_rows("q8_0", weights("q8_0", 2, 32), []).shape == (0, 32)
    assert k.dot("f16", np.empty(0, np.float16), floats(0)) == 0


W = np.zeros((8, 68), np.uint8)  # q8_0, 64 elements
X = np.zeros((2, 64), np.float32)


def product(matrix=W, activations=X, **options):
    return k.mul_mat("q8_0", matrix, activations, **options)


def altered(**changes):
    return dataclasses.replace(k.repack("q8_0", W), **changes)


BAD_CALLS = [
    (TypeError, "dtype float32 for f32, not float64", lambda: product(W, X.astype(float))),
    (TypeError, "not >f4", lambda: product(W, X.astype(">f4"))),
    (TypeError, "dtype uint8 for q8_0, not int8", lambda: product(W.view(np.int8))),
    (TypeError, "NumPy array, not list", lambda: product(W, X.tolist())),
    (TypeError, "activations must have dtype uint8", lambda: k.dot("q8_0", W[0], X[0])),
    (TypeError, "ids must be integers", lambda: k.get_rows("q8_0", W, [0.5])),
    (TypeError, "integer", lambda: product(threads=1.5)),
    (ValueError, "Did you mean 'q6_K'", lambda: k.dequantize("q6_k", W)),
    (ValueError, "Unknown type 3", lambda: k.dequantize(3, W)),
    (ValueError, "q8_K is no weight type", lambda: k.dequantize("q8_K", W)),
    (ValueError, "have a quantizer, not q4_0", lambda: k.quantize("q4_0", X)),
    (ValueError, "q4_0 has no repacked layout", lambda: k.repack("q4_0", W)),
    (ValueError, "256-element q8_K blocks", lambda: k.quantize("q8_K", X)),
    (ValueError, "34-byte q8_0 blocks", lambda: product(W[:, :60])),
    (ValueError, "64 elements, but activations of 32", lambda: product(W, X[:, :32])),
    (ValueError, "64 elements, but activations of 32", lambda: k.dot("q8_0", W[0], W[0, :34])),
    (ValueError, "weights must be 2-D", lambda: product(W[0])),
    (ValueError, "must be 1-D or 2-D", lambda: product(W, X[None])),
    (ValueError, "weights must be 1-D", lambda: k.dot("q8_0", W, W)),
    (ValueError, "strides", lambda: product(W, np.asfortranarray(X))),
    (ValueError, "strides", lambda: product(W[::-1])),
    (ValueError, "strides", lambda: product(W, np.broadcast_to(X[0], (2, 64)))),
    (ValueError, "must be contiguous", lambda: k.get_rows("q8_0", W[::2], [0])),
    (ValueError, "aligned to 2 bytes", lambda: k.dequantize("q8_0", W[0, 1:35])),
    (ValueError, "aligned to 2 bytes", lambda: product(np.zeros((8, 69), np.uint8)[:, :68])),
    (ValueError, r"out must have shape \(2, 8\)", lambda: product(out=X.copy())),
    (ValueError, "read-only", lambda: k.silu(X[0], out=np.frombuffer(bytes(256), np.float32))),
    (ValueError, "overlaps", lambda: product(out=X[:, :8])),
    (ValueError, "overlaps", lambda: k.silu(X[0, 1:], out=X[0, :-1])),
    (ValueError, "threads must be", lambda: product(threads=0)),
    (ValueError, "repacked as q8_0", lambda: k.mul_mat("q4_K", altered(), X)),
    (ValueError, "repack them again", lambda: product(altered(layout="q8_0_3x3"))),
    (ValueError, "contiguous bytes", lambda: product(altered(shape=(800, 64)))),
    (ValueError, "'avx9' is no tier", lambda: k.select_tier("avx9")),
    (IndexError, "holds 8", lambda: k.get_rows("q8_0", W, [0, 8])),
    (IndexError, "holds -1", lambda: k.get_rows("q8_0", W, [-1])),
    (IndexError, "holds 4294967296", lambda: k.get_rows("q8_0", W, [2**32])),
]


@pytest.mark.parametrize(("error", "message", "call"), BAD_CALLS)
def test_bad_input_names_its_cause(error, message, call):
    with pytest.raises(error, match=message):
        call()
