"""What the sources of a ggml tree tell beyond the names in its headers."""

import re
from collections.abc import Mapping

# A function can be older than some of its forms, and ggml has no call that tells which it has.
# So each form goes with a piece of the code that computes it.
FORMS = {
    "f16-gates": rb"void ggml_compute_forward_gelu_quick_f16\(",
    "bf16-gates": rb"void ggml_compute_forward_gelu_quick_bf16\(",
    "quick-gelu-table": rb"\n#define GGML_GELU_QUICK_FP16",
    "bf16-rope": rb"rope_flt<ggml_bf16_t>",
    "f16-out-prod": rb"void ggml_compute_forward_out_prod_f16_f32\(",
    "f16-depthwise": rb"ggml_conv_2d_dw_knl_f32\(",
    "f16-hadamard": rb"fwht_impl<ggml_fp16_t>",
    "f32-transposed-2d": rb"conv_transpose_2d_impl<float>",
    "out-prod-broadcast": rb"dps2 = ne2 / ne02",
    "set-rows-i32": rb"forward_set_rows_\w+<[\w, ]*int32_t>",
    "set-rows-f16": rb"forward_set_rows_\w+<ggml_fp16_t",
    "set-rows-bf16": rb"forward_set_rows_\w+<ggml_bf16_t",
    "add-id-none": rb"an id of -1 adds nothing",
    "rope-sections": rb"define GGML_ROPE_TYPE_MROPE",
    "rope-interleaved": rb"define GGML_ROPE_TYPE_IMROPE",
    "rope-offset": rb"ggml_rope_set_offset\(",
    "soft-max-sinks": rb"ggml_soft_max_add_sinks\(",
    "attention-sinks": rb"ggml_flash_attn_ext_add_sinks\(",
    "attention-key-rows": rb"ggml_flash_attn_ext_rows\(",
    "ssm-conv": rb"ggml_ssm_conv\([^),]*,[^),]*,[^),]*\bc\)",
    "ssm-scan": rb"ggml_ssm_scan\([^)]*\bids\b",
    "scan-snapshots": rb"ggml_ssm_scan\([^)]*\bK\)",
    "rwkv-wkv6": rb"ggml_rwkv_wkv6\(",
    "rwkv-wkv7": rb"ggml_rwkv_wkv7\(",
    "linear-attention": rb"ggml_gated_linear_attn\(",
    "delta-net": rb"ggml_gated_delta_net\(",
    "delta-net-snapshots": rb"ggml_gated_delta_net\([^)]*\bK\)",
}
_COMMENT = re.compile(rb"//.*|/\*(?s:.*?)\*/")
_HOLDS_OPERATIONS = re.compile(r".*/(ggml\.h|ggml-cpu\.c|ops\.cpp|vec\.h)")
# Markers, families of other operations, and views, which compute nothing.
_NO_OPERATIONS = {"none", "count", "unary", "glu", "view", "reshape", "permute", "transpose"}


def form_definitions(files: Mapping[str, bytes]) -> str:
    """For the adapter, in C."""
    code = b"\n".join(text for name, text in files.items() if _HOLDS_OPERATIONS.fullmatch(name))
    forms = [name for name, pattern in FORMS.items() if re.search(pattern, code)]
    each = "".join(f"#define HAS_{name.upper().replace('-', '_')}\n" for name in forms)
    return f'{each}#define TREE_FORMS " {" ".join(forms)} "\n'


def operations(files: Mapping[str, bytes]) -> list[str]:
    """All that ggml.h enumerates, in lower case."""
    header = next(text for name, text in files.items() if name.endswith("/include/ggml.h"))
    code = _COMMENT.sub(b"", header).decode(errors="replace")
    members = " ".join(re.findall(r"enum\s+ggml_(?:unary_|glu_)?op\s*\{([^}]*)", code))
    names = {name.lower() for name in re.findall(r"\bGGML_(?:UNARY_|GLU_)?OP_(\w+)", members)}
    return sorted(names - _NO_OPERATIONS)


def in_place_operations(files: Mapping[str, bytes]) -> set[str]:
    """Those whose result ggml's allocator may put over an input."""
    allocator = b"".join(text for name, text in files.items() if name.endswith("/ggml-alloc.c"))
    found = re.search(rb"(?s)ggml_op_can_inplace\(.*?return true", _COMMENT.sub(b"", allocator))
    return set(
        re.findall(r"case GGML_OP_(\w+)", found[0].decode(errors="replace") if found else "")
    )
