"""Each C function turns one bad argument into its error code, and then writes nothing."""

import numpy as np
import pytest

from crosslane import kernels
from crosslane.kernels._library import library
from library_support import REPACKED_TYPES, WEIGHT_TYPES, each_tier  # noqa: F401

F16, Q4_0, Q8_0, Q8_K = 1, 2, 8, 15
# Stand-ins for pointers, which exist only once the library is loaded.
IN, OUT, ODD, NULL, IDS, BAD_IDS = "in", "out", "odd", "null", "ids", "bad ids"

UNKNOWN_TYPES = [("type", value, "TYPE") for value in (3, 40, 2**32 - 1)]
CONFIG = {"vocabulary": 2, "order": 2, "splits": 1, "eos": 0, "base_rows": 1}


def bad_sizes(name, *more):
    return [(name, value, "SIZE") for value in (-32, 2**62, *more)]


def bad_pointers(*names):
    return [(name, value, "ARGUMENT") for name in names for value in (NULL, ODD)]


def bad_sequences():
    limits = {"vocabulary": [0], "order": [1, 9], "splits": [0, 1025], "base_rows": [-1, 2**32 + 1]}
    return [
        *[("config", {**CONFIG, key: bad}, "SIZE") for key in limits for bad in limits[key]],
        *bad_sizes("count"),
        *bad_pointers("tokens", "output"),
        ("tokens", BAD_IDS, "ARGUMENT"),
        ("state", NULL, "ARGUMENT"),
        ("state", BAD_IDS, "ARGUMENT"),
    ]


ROW_FAULTS = [*bad_sizes("n"), *bad_pointers("x", "y")]
BLOCK_FAULTS = [*ROW_FAULTS, *UNKNOWN_TYPES, ("n", 33, "SIZE")]

# For each function: a good call, and the changes that spoil it.
FUNCTIONS = {
    "cl_quantize": (
        {"type": Q8_0, "x": IN, "y": OUT, "n": 32},
        [*BLOCK_FAULTS, ("type", Q4_0, "TYPE")],
    ),
    "cl_dequantize": (
        {"type": Q8_0, "x": IN, "y": OUT, "n": 32},
        [*BLOCK_FAULTS, ("type", Q8_K, "TYPE")],
    ),
    "cl_dot": (
        {"type": Q4_0, "x": IN, "activation": Q8_0, "y": IN, "n": 32, "result": OUT},
        [*BLOCK_FAULTS, *bad_pointers("result"), *[("activation", t, "TYPE") for t in (F16, 99)]],
    ),
    "cl_get_rows": (
        {"type": Q8_0, "x": IN, "n": 32, "rows": 2, "ids": IDS, "count": 2, "y": OUT},
        [
            *BLOCK_FAULTS,
            *bad_sizes("rows"),
            *bad_sizes("count"),
            *bad_pointers("ids"),
            ("ids", BAD_IDS, "ARGUMENT"),
        ],
    ),
    "cl_rms_norm": ({"x": IN, "y": OUT, "n": 5, "epsilon": 1.0}, ROW_FAULTS),
    "cl_soft_max": ({"x": IN, "y": OUT, "n": 5, "scale": 1.0}, ROW_FAULTS),
    "cl_silu": ({"x": IN, "y": OUT, "n": 5}, ROW_FAULTS),
    "cl_repack": (
        {"type": Q8_0, "x": IN, "stride": 34, "n": 32, "m": 9, "y": OUT},
        [
            *BLOCK_FAULTS,
            *bad_sizes("m"),
            ("type", Q4_0, "TYPE"),
            *[("stride", value, "SIZE") for value in (32, 35, 2**63)],
        ],
    ),
    "cl_mul_mat": (
        {
            "type": Q8_0,
            "threads": 1,
            "k": 32,
            "m": 2,
            "n": 2,
            "weights": IN,
            "weight_stride": 34,
            "activations": IN,
            "activation_stride": 128,
            "output": OUT,
            "output_stride": 8,
            "scratch": "spare",
            "scratch_size": 68,
        },
        [
            *UNKNOWN_TYPES,
            *bad_sizes("k", 31),
            *bad_sizes("m"),
            *bad_sizes("n"),
            *bad_pointers("weights", "activations", "output"),
            ("type", Q8_K, "TYPE"),
            ("weight_stride", 32, "SIZE"),
            ("activation_stride", 124, "SIZE"),
            ("activation_stride", 130, "SIZE"),
            ("output_stride", 4, "SIZE"),
            ("threads", -1, "ARGUMENT"),
            ("scratch", ODD, "ARGUMENT"),
            ("scratch_size", 67, "ARGUMENT"),
        ],
    ),
    "cl_ngram_rows": (
        {"config": CONFIG, "state": "spare", "tokens": IDS, "count": 2, "output": OUT},
        [*bad_sequences(), ("config", NULL, "ARGUMENT")],
    ),
    "cl_ngram_embed": (
        {
            "config": CONFIG,
            "hidden": 32,
            "type": Q8_0,
            "embeddings": IN,
            "tables": [IN],
            "projections": [IN],
            "state": "spare",
            "tokens": IDS,
            "count": 2,
            "output": OUT,
        },
        [
            *bad_sequences(),
            *UNKNOWN_TYPES,
            *bad_sizes("hidden", 0, 33),
            *bad_pointers("embeddings"),
            *[
                (key, bad, "ARGUMENT")
                for key in ("tables", "projections")
                for bad in (NULL, [NULL])
            ],
        ],
    ),
}


def call(function, arguments):
    """The status, and whether the output or the spare buffer was written."""
    ffi, c = library().ffi, library().c
    buffers = {
        IN: np.zeros(1024, np.int32),
        OUT: np.full(1024, 77, np.int32),
        IDS: np.array([0, 1], np.int32),
        BAD_IDS: np.array([2, 0], np.int32),
        "spare": np.zeros(1024, np.int32),
    }
    if arguments.get("state") != BAD_IDS:
        buffers[BAD_IDS] = np.array([1, 2], np.int32)  # the fault comes after a good id
    addresses = {name: buffer.ctypes.data for name, buffer in buffers.items()}
    addresses |= {NULL: 0, ODD: addresses[OUT] + 1}

    def resolve(value):
        if isinstance(value, list):
            return ffi.new("void *[]", [resolve(item) for item in value])
        return ffi.cast("void *", addresses[value]) if isinstance(value, str) else value

    named = {name: resolve(value) for name, value in arguments.items()}
    values = list(named.values())
    if function == "cl_mul_mat":
        values = [ffi.new("cl_product *", named)]
    elif function == "cl_ngram_embed":
        values[:6] = [ffi.new("cl_ngram_model *", values[:6])]
    elif isinstance(values[0], dict):
        values[0] = ffi.new("cl_ngram_config *", values[0])
    status = getattr(c, function)(*values)
    return status, bool((buffers[OUT] != 77).any() or buffers["spare"].any())


@pytest.mark.parametrize("function", FUNCTIONS)
def test_error_codes(function):
    c = library().c
    good, faults = FUNCTIONS[function]
    assert call(function, good) == (c.CL_OK, True)
    for name, value, error in faults:
        outcome = call(function, {**good, name: value})
        assert outcome == (getattr(c, f"CL_ERROR_{error}"), False), f"{name} = {value}"


def test_missing_structs_and_layouts():
    ffi, c = library().ffi, library().c
    assert c.cl_mul_mat(ffi.NULL) == c.CL_ERROR_ARGUMENT
    assert c.cl_mul_mat_scratch_size(ffi.NULL) == 0
    assert c.cl_ngram_embed(ffi.NULL, ffi.NULL, ffi.NULL, 0, ffi.NULL) == c.CL_ERROR_ARGUMENT
    assert c.cl_mul_mat(ffi.new("cl_product *", [Q4_0, True])) == c.CL_ERROR_TYPE
    assert not c.cl_describe_type(3) and not c.cl_describe_type(4000)
    assert not c.cl_repack_layout(Q4_0) and not c.cl_repack_layout(4000)
    assert not c.cl_kernel_name(c.CL_OP_DOT, 4000) and not c.cl_kernel_name(c.CL_OP_LIMIT, Q8_0)
    for arguments in [(Q4_0, 32, 8), (Q8_0, 33, 8), (Q8_0, 32, -8), (Q8_0, 2**50, 2**50)]:
        assert c.cl_repack_size(*arguments) == 0


def test_a_refused_tier_changes_nothing():
    c, before = library().c, kernels.tier()
    other_isa = b"rvv" if before != "rvv" else b"avx2"
    assert c.cl_select_tier(other_isa) == c.cl_select_tier(b"") == c.CL_ERROR_TIER
    assert kernels.tier() == before


def test_each_status_has_its_own_text():
    lib = library()
    statuses = range(lib.c.CL_ERROR_SYSTEM + 2)
    assert len({lib.text(lib.c.cl_status_text(status)) for status in statuses}) == len(statuses)


@pytest.mark.usefixtures("each_tier")
def test_kernel_names_follow_the_grammar():
    lib = library()
    served = {
        "quantize": ["q8_0", "q8_K"],
        **dict.fromkeys(["dequantize", "dot"], WEIGHT_TYPES),
        **dict.fromkeys(["gemv", "gemm"], REPACKED_TYPES),
        **{operation: ["f32"] for operation in ("rms_norm", "soft_max", "silu")},
    }
    for operation, names in served.items():
        for name, info in kernels.types().items():
            op = getattr(lib.c, f"CL_OP_{operation.upper()}")
            kernel = lib.text(lib.c.cl_kernel_name(op, info.id))
            assert kernel.startswith(f"cl_{operation}_{name}_") if name in names else not kernel
