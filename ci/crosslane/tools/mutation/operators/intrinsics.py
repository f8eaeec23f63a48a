"""Mistakes in calls of vector intrinsics, and of their scalar relatives."""

import re
from collections.abc import Iterator
from contextlib import suppress

from tree_sitter import Node

from crosslane.tools.mutation.mutant import Edit, MutationKind
from crosslane.tools.mutation.syntax import arguments_of, call, callee, operand, text


def _both_ways(
    kind: MutationKind, before: str, a: str, b: str, after: str
) -> list[tuple[MutationKind, str, str]]:
    return [(kind, f"({before}){x}({after})", rf"\g<1>{y}\g<2>") for x, y in ((a, b), (b, a))]


_X86 = r"_mm\d*_"
_LOONG = r"__la?sx_x?v"
# The pattern of a name, and the name of an intrinsic that takes the same arguments.
_RENAMED = [
    *_both_ways(MutationKind.SHIFT, _X86 + "s", "l", "r", "l[iv]?_.*"),
    *_both_ways(MutationKind.SHIFT, "vsh", "l", "r", "q?_n_.*"),
    *_both_ways(MutationKind.SHIFT, "vs", "l", "r", "iq?_n_.*"),
    *_both_ways(MutationKind.SHIFT, "__riscv_vs", "l", "r", "l(?:_.*)?"),
    *_both_ways(MutationKind.SIGNEDNESS, _X86 + "sr", "a", "l", "[iv]?_epi(?:16|32)"),
    *_both_ways(
        MutationKind.SIGNEDNESS, _X86 + "(?:max_|min_|cvt)ep", "i", "u", r"\d+(?:_epi\d+)?"
    ),
    *_both_ways(MutationKind.SIGNEDNESS, _X86 + "pack", "s", "us", "_.*"),
    *_both_ways(MutationKind.HALF, _X86 + "unpack", "lo", "hi", "_.*"),
    *_both_ways(MutationKind.HALF, _X86 + "move", "hl", "lh", "_ps"),
    *_both_ways(MutationKind.HALF, _X86 + "move", "h", "l", "dup_ps"),
    *_both_ways(MutationKind.HALF, "vget_", "low", "high", "_.*"),
    *_both_ways(MutationKind.HALF, "s?v(?:zip|uzp|trn)", "1", "2", "q?(?:_.*)?"),
    *_both_ways(MutationKind.HALF, "svunpk", "lo", "hi", ".*"),
    (MutationKind.ACCUMULATOR, rf"({_X86}(?:add|sub|mullo)_epi)32", r"\g<1>16"),
    (MutationKind.ACCUMULATOR, rf"({_X86}(?:add|sub)_epi)16", r"\g<1>8"),
    (MutationKind.ROUNDING, rf"({_X86})cvtps_epi32", r"\1cvttps_epi32"),
    (MutationKind.ROUNDING, r"vcvt[na](q?_s32_f32)", r"vcvt\1"),
    *_both_ways(MutationKind.ROUNDING, "vcvt", "n", "a", "q?_s32_f32"),
    (MutationKind.ROUNDING, r"(__riscv_vfn?cvt)(_x(?:_f_[vw]_[a-z0-9]+)?)", r"\1_rtz\2"),
    *_both_ways(MutationKind.SHIFT, "vec_s", "l", "r", ""),
    *_both_ways(MutationKind.SHIFT, _LOONG + "s", "l", "r", "li?_[bhwd]"),
    *_both_ways(MutationKind.SIGNEDNESS, "vec_sr", "a", "", ""),
    *_both_ways(MutationKind.SIGNEDNESS, _LOONG + "sr", "a", "l", "i?_[bhwd]"),
    *_both_ways(MutationKind.SIGNEDNESS, _LOONG + "(?:mul|add)w(?:ev|od)_._[bhw]", "", "u", ""),
    *_both_ways(MutationKind.HALF, "vec_(?:unpack|merge)", "h", "l", ""),
    *_both_ways(MutationKind.HALF, "vec_mul", "e", "o", ""),
    *_both_ways(MutationKind.HALF, _LOONG + "(?:mulw|addw|pick|pack)", "ev", "od", "_.*"),
    *_both_ways(MutationKind.HALF, _LOONG + "ilv", "l", "h", "_.*"),
    (MutationKind.ACCUMULATOR, rf"({_LOONG}(?:add|sub|mul))_w", r"\1_h"),
    (MutationKind.ROUNDING, rf"({_LOONG}ftint)rne(_w_s)", r"\1rz\2"),
    (MutationKind.ROUNDING, "vec_round", "vec_trunc"),
    (MutationKind.ROUNDING, r"(__builtin_)?(?:round|rint|nearbyint)f", r"\1truncf"),
]
# The pattern of a name, and an expression of its arguments {0}, {1} ... to replace the call.
_REWRITTEN = [
    (MutationKind.HALF, r"_mm256_castsi256_si128", "_mm256_extracti128_si256({0}, 1)"),
    (MutationKind.HALF, r"_mm256_castps256_ps128", "_mm256_extractf128_ps({0}, 1)"),
    (MutationKind.HALF, r"vmovl_high_(\w+)", r"vmovl_\1(vget_low_\1({0}))"),
    (MutationKind.HALF, r"vcvt_high_f32_f16", "vcvt_f32_f16(vget_low_f16({0}))"),
    (
        MutationKind.HALF,
        r"v(mull|addl|subl)_high_(s\d+)",
        r"v\1_\2(vget_low_\2({0}), vget_low_\2({1}))",
    ),
    (MutationKind.HALF, r"vmlal_high_(s\d+)", r"vmlal_\1({0}, vget_low_\1({1}), vget_low_\1({2}))"),
    (MutationKind.HALF, r"vmlal_high_n_(s\d+)", r"vmlal_n_\1({0}, vget_low_\1({1}), {2})"),
    (MutationKind.SIGNEDNESS, "vshrq_n_u8", "(uint8x16_t)vshrq_n_s8((int8x16_t){0}, {1})"),
    (MutationKind.SIGNEDNESS, "vmovl_s8", "(int16x8_t)vmovl_u8((uint8x8_t){0})"),
    (MutationKind.SIGNEDNESS, "vmovl_s16", "(int32x4_t)vmovl_u16((uint16x4_t){0})"),
    (MutationKind.SIGNEDNESS, "vmull_s8", "(int16x8_t)vmull_u8((uint8x8_t){0}, (uint8x8_t){1})"),
    (MutationKind.SIGNEDNESS, "vpaddlq_s8", "(int16x8_t)vpaddlq_u8((uint8x16_t){0})"),
    (
        MutationKind.SIGNEDNESS,
        "v(dot|mmla)q_s32",
        r"(int32x4_t)v\1q_u32((uint32x4_t){0}, (uint8x16_t){1}, (uint8x16_t){2})",
    ),
    (MutationKind.ACCUMULATOR, "vaddq_s32", "(int32x4_t)vaddq_s16((int16x8_t){0}, (int16x8_t){1})"),
    (MutationKind.ACCUMULATOR, "v(paddq|mlaq|mlaq_n|dotq)_s32", "vmovl_s16(vmovn_s32({call}))"),
    (
        MutationKind.ACCUMULATOR,
        "__riscv_vwmacc",
        "__riscv_vsext_vf2(__riscv_vncvt_x({call}, {3}), {3})",
    ),
    (MutationKind.ROUNDING, rf"{_X86}cvtps_ph", r"\g<0>({0}, _MM_FROUND_TO_ZERO)"),
    (MutationKind.ROUNDING, rf"{_X86}round_ps", r"\g<0>({0}, _MM_FROUND_TO_ZERO)"),
    (MutationKind.TERM, rf"{_X86}(add|sub|or|xor|mul|mullo|max|min|sign)_\w+", "{0}"),
    (
        MutationKind.TERM,
        r"v(add|sub|orr|eor|mul|max|min|fma|ml[as]l?|dot|mmla|padal|abs)q?_\w+",
        "{0}",
    ),
    (
        MutationKind.TERM,
        r"__riscv_v(f?(add|sub|mul|max|min|abs)|f?w?macc|wadd|x?or)(_[vw].*)?",
        "{0}",
    ),
    (MutationKind.TERM, rf"{_X86}fmadd_ps|(__builtin_)?fmaf", "{2}"),
    (MutationKind.TERM, rf"({_X86})fm(add|sub)_ps", r"\1mul_ps({0}, {1})"),
    (MutationKind.TERM, r"vec_(add|sub|or|xor|mul|max|min|abs)", "{0}"),
    (MutationKind.TERM, rf"{_LOONG}(f?(add|sub|mul|max|min)|x?or)_\w+", "{0}"),
    (MutationKind.TERM, rf"vec_(madd|nmsub|msum|m[eo]add)|{_LOONG}fmadd_s", "{2}"),
    (MutationKind.MASK, rf"vec_and|{_LOONG}andi?_[bv]", "{0}"),
    (MutationKind.TERM, r"GGML_\w+_VEC_(FMA|ADD|MUL)", "{0}"),
    (MutationKind.MASK, rf"{_X86}and_\w+|vandq?_\w+|__riscv_vand(_v.*)?", "{0}"),
]
_UNFUSED = [
    (MutationKind.ROUNDING, rf"({_X86})fm(add|sub)_ps", r"\1\2_ps(\1mul_ps({0}, {1}), {2})"),
    (MutationKind.ROUNDING, r"vfmaq(_n|)_f32", r"vaddq_f32({0}, vmulq\1_f32({1}, {2}))"),
    (MutationKind.ROUNDING, r"(__builtin_)?fmaf", "({0} * {1} + {2})"),
    (
        MutationKind.ROUNDING,
        r"__riscv_vfmacc",
        "__riscv_vfadd({0}, __riscv_vfmul({2}, {1}, {3}), {3})",
    ),
]
# The pattern of a name, and two of its arguments that do not commute.
_ORDERED = [
    (rf"{_X86}(h?sub|div|andnot|sign|maddubs|pack|unpack|blend|shuffle_(epi8|ps)|alignr).*", 0, 1),
    (rf"{_X86}(permute2|permutevar|movehl|s[lr][la]v).*", 0, 1),
    (rf"{_X86}fm(add|sub)_.*|(__builtin_)?fmaf", 1, 2),
    (r"v(subl?|div|bic|padd|zip.|uzp.|trn.|ext|combine|s[lr]i)q?_.*", 0, 1),
    (r"v(fma|mla)q_(n_)?[fs]32", 0, 1),
    (r"vec_(sub|div|andc|perm|pack|merge[hl]|sld|sel)", 0, 1),
    (rf"{_LOONG}(f?sub|fdiv|andn|signcov|shuf|pick(ev|od)|ilv[lh])_\w+", 0, 1),
    (rf"vec_madd|{_LOONG}fmadd_s", 1, 2),
    (r"v(bsl|mmla)q_.*", 1, 2),
    (r"__riscv_v(f?sub|fdiv|rgather|slideup|merge)(_vv.*)?", 0, 1),
]


def wrong_intrinsics(node: Node, *, may_unfuse: bool) -> Iterator[Edit]:
    name = callee(node)
    if not name:
        return
    for kind, pattern, other in _RENAMED:
        if match := re.fullmatch(pattern, name):
            yield kind, node.children[0], match.expand(other)
    for kind, pattern, template in _REWRITTEN + (_UNFUSED if may_unfuse else []):
        if match := re.fullmatch(pattern, name):
            # A macro may stand for several arguments.
            with suppress(IndexError):
                operands = map(operand, arguments_of(node))
                yield kind, node, match.expand(template).format(*operands, call=text(node))
    arguments = [text(argument) for argument in arguments_of(node)]
    for pattern, a, b in _ORDERED:
        if re.fullmatch(pattern, name) and b < len(arguments) and arguments[a] != arguments[b]:
            swapped = list(arguments)
            swapped[a], swapped[b] = arguments[b], arguments[a]
            yield MutationKind.OPERANDS, node, call(name, swapped)
