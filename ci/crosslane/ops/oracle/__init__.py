"""The right answer to a call, and its error bound. It shares no code with any subject.

docs/error-bounds.md derives the bounds.
"""

from collections.abc import Callable

import numpy as np

from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.oracle import conversions, ngram, products, rows
from crosslane.ops.oracle.expectation import Expectation, LegalBytes, Numbers, Undefined

__all__ = ["Expectation", "LegalBytes", "Numbers", "Undefined", "expect"]

_RULES: dict[str, Callable[[Call, Arithmetic], Expectation]] = {
    "quantize": conversions.convert,
    "dequantize": conversions.convert,
    "cpy": conversions.convert,
    "round_trip": conversions.round_trip,
    "get_rows": conversions.get_rows,
    "repack": conversions.repack,
    "vec_dot": products.product,
    "mul_mat": products.product,
    "mul_mat_repack": products.product,
    "mul_mat_id": products.routed_product,
    "add": rows.add,
    "mul": rows.mul,
    "scale": rows.scale,
    "norm": rows.norm,
    "rms_norm": rows.rms_norm,
    "soft_max": rows.soft_max,
    "silu": rows.silu,
    "gelu": rows.gelu,
    "swiglu": rows.swiglu,
    "ngram_rows": ngram.table_rows,
    "ngram_embed": ngram.embedding,
}


def expect(call: Call, arithmetic: Arithmetic) -> Expectation:
    with np.errstate(all="ignore"):
        return _RULES[call.op](call, arithmetic)
