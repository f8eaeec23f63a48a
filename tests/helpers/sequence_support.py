"""The cases of attention and of the operations with a state, as a recent ggml offers them."""

from crosslane.formats.blocks import FORMATS
from crosslane.ops.description import Description, OfferedType
from crosslane.ops.registry import all_cases

RECURRENT = (
    "ssm_scan",
    "ssm_conv",
    "rwkv_wkv6",
    "rwkv_wkv7",
    "gated_linear_attn",
    "gated_delta_net",
)
OPERATIONS = ("flash_attn_ext", *RECURRENT)
CHOSEN = " or ".join(OPERATIONS)  # for -k
_VARIANTS = "attention-sinks attention-key-rows scan-snapshots delta-net-snapshots"


def cases_of(op, kind="f32", seed=0):
    row = FORMATS[kind]
    activation = {1: kind, 256: "q8_K"}.get(row.block, "q8_1" if kind[2:] == "_1" else "q8_0")
    info = OfferedType(kind, row.block, row.size, activation, frozenset([op, *_VARIANTS.split()]))
    description = Description("", "", frozenset(), 0, "", False, frozenset(), {kind: info})
    return [case for case in all_cases(description, seed=seed) if case.op == op]
