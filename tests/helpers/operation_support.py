"""The cases of the operations beside the products, made without a build."""

from crosslane.formats.blocks import FORMATS
from crosslane.ops.description import Description, OfferedType
from crosslane.ops.registry import all_cases
from crosslane.subjects.ggml_source import FORMS

_GATES = "silu gelu gelu_quick swiglu geglu geglu_quick"
_OF_ANY_TYPE = "add cpy get_rows set_rows out_prod lightning_indexer"
_OF_FLOATS = f"{_OF_ANY_TYPE} {_GATES} cont dup rope rope_back"
_OF_HALVES = (
    f"{_OF_FLOATS} get_rows_back mul_mat_hadamard"
    " conv_2d conv_2d_dw conv_3d conv_transpose_1d conv_transpose_2d"
)
_OF_F32 = (
    f"{_OF_HALVES} mul scale acc add_id norm rms_norm l2_norm group_norm"
    " soft_max soft_max_back cross_entropy_loss_back"
)
_BY_TYPE = {"f32": _OF_F32, "f16": _OF_HALVES, "bf16": _OF_FLOATS, "q8_0": _OF_ANY_TYPE}
OPERATIONS = _OF_F32.split()


def cases_of(op, seed=0):
    types = {}
    for name, listed in _BY_TYPE.items():
        offers = {op} & set(listed.split()) | {"quantize", "soft-max-mask", "row-views", *FORMS}
        row = FORMATS[name]
        types[name] = OfferedType(name, row.block, row.size, "f32", frozenset(offers))
    description = Description("", "", frozenset(), 0, "", False, frozenset(), types)
    return [case for case in all_cases(description, seed=seed) if case.op == op]
