"""Reading a functions file, and the sizes and data that follow from it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosslane.config.functions.expression import DeclarationError, Expression
from crosslane.config.functions.needs import flags_for, offered_by
from crosslane.config.functions.signature import Function
from crosslane.config.yaml_file import read_yaml
from crosslane.ops.declared import declared_op
from crosslane.ops.declared.calls import given_of, sizes_of
from crosslane.ops.declared.values import numbers_of
from crosslane.ops.description import OfferedType
from crosslane.ops.spaces import drawn_cases
from crosslane.results.near_miss import advice
from crosslane.subjects.kinds.functions import Functions
from crosslane.support.errors import InputError
from functions_support import EXAMPLE, copy_example, write_files
from support import edit

GREY = '"out u8 grey[n]", "in u8 rgb[3 * n]", "size n"'
VARIANT = OfferedType("fast", 1, 1, "", frozenset())


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("version: 1", "version: 2", "version 2 is unknown"),
        ("headers:", "header:", "Did you mean 'headers'?"),
        ("[pixels.h]", "[pixel.h]", "Did you mean 'pixels.h'?"),
        ("[pixels.h]", "[/etc/hostname]", "ends in none of"),
        ("- src/pixels.c", "- {path: src/pixels.c, flags: ['-O2 $(id)']}", "no single flag"),
        ("version: 1", "defines: {A: '${HOME}'}", "no plain value"),
        ("grey_rvv, needs: [rvv]", "grey_rvv, needs: [rv]", "Did you mean 'rvv'?"),
        ("symbol: grey_rvv", "symbol: gray_rvv", "Did you mean 'grey_rvv'?"),
        ("symbol: grey_rvv", "symbol: grey_c", "names grey_c twice"),
        ("symbol: grey_rvv", "symbol: 'x); system(0'", "is no name of a function"),
        ("out u8 grey[n]", "out uint8_t grey[n]", "Did you mean 'u8'?"),
        ("out u8 grey[n]", "output u8 grey[n]", "Did you mean 'out'?"),
        ("out u8 grey[n]", "u8 grey[n]", "lacks a direction"),
        ("out u8 grey[n]", "in u8 grey[n]", "has nothing to compare"),
        ("out u8 grey[n]", "out u8 rgb[n]", "two arguments are named 'rgb'"),
        ("out u8 grey[n]", "out u8 grey[n] align 24", "no power of two"),
        ("out u8 grey[n]", "out u8 grey[n] aligned 16", "Did you mean 'align'?"),
        ("3 * n]", "3 * nn]", "Did you mean 'n'?"),
        ("3 * n]", "__import__('os').getpid()]", "not a plain expression"),
        ("3 * n]", "9 ** 9 ** 9]", "not a plain expression"),
        ("3 * n]", "1.5 * n]", "not a plain expression"),
        ("3 * n]", "n / 0]", "has no legal call"),
        ("3 * n]", "3 * n] 0..256", "does not fit u8"),
        (GREY, GREY.replace("size n", "size n 9..1"), "is empty"),
        (GREY, GREY.replace("size n", "size n 0..99999999999"), "End its range at 16777216"),
        (GREY, GREY.replace("size n", "size n step 0..9"), "step needs a whole number"),
        (GREY, GREY.replace("size n", "size n 0..n"), "depends on itself"),
        (GREY, GREY.replace("size n", "u32 n"), 'Declare it as "size n"'),
        (GREY, GREY.replace('"', ""), "Put each argument in quotes"),
        ("out u8 grey[n]", "out u8 grey[2][n]", "no stride follows"),
        ("out u8 grey[n]", "out u8 grey[n] stride 4", "is no plane"),
        ("out u8 grey[n]", "out u8 *grey[n]", "a count for each *"),
        ("out u8 grey[n]", "out u8 *grey[n][4]", "1 to 32 pointers"),
        ("out u8 grey[n]", "out u8 grey[n] at 1, 2", "one index for each dimension"),
        ("3 * n]", "3 * n] same gray", "Did you mean 'grey'?"),
        ("3 * n]", "3 * n] overlaps grey", "overlaps dst -8..8"),
        ("3 * n]", "3 * n] writable", "is for padding"),
        (GREY, GREY.replace("size n", "size n {4, A}"), "cannot take that list"),
        (GREY, GREY + ', "stride s"', "no plane has the stride"),
        (GREY, GREY + ', "enum Mode m"', "no enums named Mode"),
        (GREY, GREY + ', "const f(1)"', "is no name of C"),
        (GREY, GREY + ', "in struct T t {a: system(0)}"', "is no name of C"),
        (GREY, GREY + ', "in struct T t {a: *rgb}"', "of a fixed length"),
        ("returns: u64", 'before: ["f(1); g()"]', "is no call and no assignment"),
        ("returns: u64", "returns: offset c", "'c' is no buffer"),
        ("relative: 1e-4", "ulp: 4", "Did you mean 'ulps'?"),
        ("relative: 1e-4", "relative: -1", "below 0"),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, old, new, said):
    path = copy_example(tmp_path) / "functions.yaml"
    text = path.read_text()
    line = text[: text.index(old)].count("\n") + 1
    edit(path, old, new)
    with pytest.raises(InputError) as refusal:
        Functions.load(path)
    assert f"functions.yaml, line {line}: " in str(refusal.value) and said in str(refusal.value)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "  \n").replace("3 * n", "3\u00a0*  n").rstrip(),
        lambda text: text.replace("src/", "src\\").replace("out u8", "out\tu8"),
    ],
)
def test_it_reads_the_same_however_it_was_saved(tmp_path, saved):
    path = copy_example(tmp_path) / "functions.yaml"
    path.write_bytes(saved(path.read_text()).encode())
    ours, clean = (Functions.load(one).build_files for one in (path, EXAMPLE))
    assert {name for name in clean if ours[name] != clean[name]} == {"functions/functions.yaml"}


def test_an_include_cannot_fetch_a_hidden_file(tmp_path):
    library = copy_example(tmp_path)
    write_files(library, {".git/config": "secret", "src/more.inc": "// more"})
    edit(library / "src/pixels.c", "", '#include "../.git/config"\n#include "more.inc"\n')
    files = Functions.load(library).files
    assert "functions/src/more.inc" in files and b"secret" not in files.values()


@settings(max_examples=200)
@given(st.text("n0123456789+-*/%()<>,. minax_", max_size=12))
def test_any_length_has_a_value_or_is_refused(text):
    try:
        names = Expression(text).names
        assert isinstance(Expression(text).value(dict.fromkeys(names, 3)), int)
    except (DeclarationError, ArithmeticError):
        pass


def calls_of(*arguments, **more):
    function = Function("f", "f_c", arguments, "u64", **more)
    function.check()
    op = declared_op(function)
    cases = [*op.cases(VARIANT), *drawn_cases(op, VARIANT, 0)]
    assert len({case.id for case in cases}) == len(cases)
    return function, [case.build(0, None) for case in cases]


def test_lengths_alignments_and_both_guards_are_covered():
    _, calls = calls_of("in u16 a[n]", "out u8 b[n] align 16", "size n")
    lengths = {sizes_of(call)["n"] for call in calls if call.guard == "end"}
    borders = {2**power + side for power in range(7, 13) for side in (-1, 0, 1)}
    assert lengths >= {*range(66), *borders, 65535, 65537} and max(lengths) == 2**20

    def address(call, tensor):
        slack = call.slack.get(tensor.name, 0)
        return (slack if call.guard == "start" else -slack - tensor.row_bytes) % 64

    assert {address(call, call.inputs[0]) for call in calls} == {*range(0, 64, 2)}
    assert {address(call, call.output) for call in calls} == {0, 16, 32, 48}
    assert {call.guard for call in calls if not call.slack} == {"start", "end"}


@pytest.mark.parametrize(
    "arguments",
    [
        ("in f16 x[n] -0.3..0.7", "in bf16 y[n - 2] 0.1..3", "f64 z 1e-3..1e3", "size n 0..5000"),
        ("in u8 x[w * h] 16..235", "size w 4..640 step 4", "size h 1..48", "size stride w..w+9"),
        ("in i64 x[n]", "in u32 at[m] 0..n-1", "size n 1..999", "size m 0..n", "i8 y -5..-2"),
        ("in u16 x[n] unique", "in i8 y[n] sorted", "in u8 z[n + 1] terminated", "size n 0..999"),
        (
            "in u8 x[h][w] 3..9 at 1, 0",
            "stride s signed step 4",
            "size w {4, 8, 32}",
            "size h 2..w",
        ),
        ("in i8 *x[k][n] {-3, 0, 7}", "size k 1..4", "size n 0..99", "u16 m {1, 300}"),
        ("in u8 x[n] overlaps y -3..3", "inout u8 y[n] pad 3", "size n 1..99"),
        ("in u8 x[n] utf8", "in u8 y[m] utf8", "size n 0..999", "size m 1..9"),
    ],
)
def test_every_case_and_every_shrunk_call_keeps_the_declaration(arguments):
    function, calls = calls_of(*arguments)
    shrunk = [one for call in calls[::40] for one in declared_op(function).smaller(call)]
    assert len(calls) > 150 and len(shrunk) > 50
    for call in *calls, *shrunk:
        made = given_of(call)
        for one in function.parsed:
            raw = made.buffers.get(one.name)
            values = (
                np.array([made.scalars[one.name]]) if raw is None else numbers_of(one.element, raw)
            )
            low, high = one.range(made.scalars)
            assert len(values) == one.count(made.scalars)
            assert ((low <= values) & (values <= high)).all()
            assert one.step == 1 or not (values % one.step).any()
            if one.contents & {"sorted", "unique"}:
                assert (np.diff(values.astype(int)) >= ("unique" in one.contents)).all()
            assert not one.listed or {*values.tolist()} <= {*one.listed}
            if "terminated" in one.contents:
                assert values.tolist().index(0) == len(values) - 1
            if "utf8" in one.contents:
                raw.tobytes().decode()


def test_a_size_may_be_named_like_a_word_of_the_notation():
    arguments = (
        "in u8 x[stride * h + pad] 0..bytes",
        "size stride 1..9",
        "size h stride..2 * stride",
    )
    function = Function(
        "f", "f_c", (*arguments, "size pad = at", "size at 0..3", "size bytes 1..9"), "u64"
    )
    function.check()
    assert function.parsed == function.declared


def test_special_floats_come_only_where_no_range_forbids_them():
    def has_specials(clause):
        _, calls = calls_of(f"in f32 x[n] {clause}", "size n 0..99")
        values = np.concatenate([call.inputs[0].data.view("<f4")[0] for call in calls])
        return np.isnan(values).any(), np.isinf(values).any()

    assert [has_specials(one) for one in ("", "-3..3", "-3..3 special")] == [(1, 1), (0, 0), (1, 1)]


def test_targets_offer_what_their_features_imply(matrix):
    assert {"sse2", "sse42", "bmi2"} <= offered_by(matrix.targets["x86-avx2"])
    assert "bmi2" not in offered_by(matrix.targets["x86-avx"])
    assert flags_for(matrix.targets["arm-neon"], ["crc", "sve2"]) == ["-march=armv8-a+crc"]


def test_the_advice_scales_a_tolerance_and_adds_to_it():
    assert (
        advice({"ulps": "8"}, [{"times": 1.2}, {"times": 1.5}])
        == "tolerance: {ulps: 12} would hold"
    )
    assert '{absolute: "3 * (1e-6 * n)", ulps: 5}' in advice(
        {"absolute": "1e-6 * n"}, [{"times": 3, "ulps": 5}]
    )


def test_a_no_break_space_is_named(tmp_path):
    path = tmp_path / "functions.yaml"
    path.write_text("version:\N{NO-BREAK SPACE}1\nheaders: [a.h]\n")
    with pytest.raises(InputError, match="line 1 has a no-break space"):
        read_yaml(path)
