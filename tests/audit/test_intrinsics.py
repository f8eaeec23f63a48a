"""The stand-ins that crosslane writes, against Intel's definitions and against a real CPU."""

import re
from pathlib import Path

import numpy as np
import pytest

from crosslane.subjects.snapshot import read_tree
from crosslane.toolchain.build_folder import open_build_folder
from crosslane.toolchain.cmake import cross_options
from crosslane.toolchain.engines.additions import SIMDE
from intrinsic_definitions import Given, define, flushed, fused, widened
from support import ROOT

pytestmark = pytest.mark.xdist_group("intrinsics")

FLAGS = "-O1", "-march=sapphirerapids"
MEMORY, NUMBERS = 192, (0, 1, 2, 3, 4, 5, 14, 23, 33)
PRELUDE = r"""
#include <immintrin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
struct Any {
    const void *at;
    template <class T> operator T() const { T one; memcpy(&one, at, sizeof one); return one; }
};
struct Pointer {
    void *at;
    template <class T> operator T *() const { return (T *)at; }
};
extern "C" void xl_soft_lacks(const char *name) { fputs(name, stderr); exit(1); }
alignas(64) static unsigned char given[200 + 192], memory[192], result[64];
static const int places32[] = {5, 0, 7, 2, 2, 9, 1, 3, 11, 4, 6, 8, 15, 14, 12, 10};
static const long places64[] = {5, 0, 7, 2, 2, 9, 1, 3};
static const Any a{given}, b{given + 64}, c{given + 128}, k{given + 192};
static const Any indices32{places32}, indices64{places64};
template <class T> static void put(T value) { memcpy(result, &value, sizeof value); }
static void run(void call()) {
    memset(result, 0, sizeof result);
    memcpy(memory, given + 200, sizeof memory);
    call();
    fwrite(result, 1, sizeof result, stdout);
    fwrite(memory, 1, sizeof memory, stdout);
}
"""
TILES = r"""
int main() {
    alignas(64) unsigned char shape[64] = {1}, in[3][16][64], out[16][64];
    shape[16] = 20, shape[18] = 12, shape[20] = 20, shape[48] = 7, shape[49] = 7, shape[50] = 3;
    if (!__builtin_cpu_supports("amx-int8") || !__builtin_cpu_supports("avx512bf16")) return 2;
    unsigned saved, high;
    __asm__(".byte 0x0f, 0x01, 0xd0" : "=a"(saved), "=d"(high) : "c"(0));
    __mmask16 kept = saved;
    __asm__("" : "+k"(kept));
    if (!__builtin_cpu_supports("x86-64-v4") || (kept & 0xe0) != 0xe0) return 5;
    if (syscall(SYS_arch_prctl, 0x1023, 18) || !fread(in, sizeof in, 1, stdin)) return 3;
    __asm__ volatile("" : : "r"(shape), "r"(in) : "memory");
    _tile_loadconfig(shape);
#define TRY(product) memset(out, 0, sizeof out); __asm__ volatile("" : : "r"(out) : "memory"); \
    _tile_loadd(0, in[0], 64); _tile_stream_loadd(1, in[1], 64); _tile_loadd(2, in[2], 64); \
    product; _tile_stored(0, out, 64); fwrite(out, sizeof out, 1, stdout);
    TRY(_tile_dpbssd(0, 1, 2)) TRY(_tile_dpbsud(0, 1, 2)) TRY(_tile_dpbusd(0, 1, 2))
    TRY(_tile_dpbuud(0, 1, 2)) TRY(_tile_dpbf16ps(0, 1, 2)) TRY(_tile_zero(0))
    _tile_storeconfig(out[0]);
    _tile_release();
    _tile_storeconfig(out[1]);
    return memcmp(out[0], shape, 64) || out[1][0] ? 4 : 0;
}
"""
PROJECT = b"""
cmake_minimum_required(VERSION 3.20)
project(trial C CXX)
if(STAND_INS)
  include(../soft/soft.cmake)
  link_libraries(stand_ins)
endif()
add_executable(vectors vectors.cpp)
add_executable(tiles tiles.cpp)
"""


def inputs():
    rng = np.random.default_rng(0)
    specials = [0, -0.0, 1, -1, 0.5, 2.5, 128, -149, 1e-40, 3e38, 2**31, np.inf, -np.inf, np.nan]
    kinds = (
        lambda: rng.integers(0, 256, 192, np.uint8),
        lambda: rng.choice(np.array([0, 0, 0, 1, 255], np.uint8), 192),
        lambda: rng.choice(np.array([0, 3, 40, -1], "<i8"), 24),
        lambda: rng.choice(np.array([-(2**15), -(2**15), 2**15 - 1], "<i2"), 96),
        lambda: (rng.normal(size=48) * 20).astype("<f4"),
        lambda: rng.normal(size=24) * 20,
        lambda: rng.choice(np.array(specials, "<f4"), 48),
    )
    for kind in kinds:
        vectors = kind().view(np.uint8).reshape(3, 64)
        yield vectors, int.from_bytes(rng.bytes(8)), rng.integers(0, 256, MEMORY, np.uint8)


@pytest.fixture(scope="module")
def calls(engine):
    """Each is a name and an immediate."""
    files = read_tree(ROOT / "native/runner/soft", "soft")
    with open_build_folder(engine, "test-intrinsics-names") as folder:
        folder.configure(files | {"CMakeLists.txt": b"project(none NONE)"}, ".", {})
        header = str(folder.path / "src/soft/intrinsics.h")
        listing = engine.check(["x86_64-linux-gnu-gcc", "-E", "-P", "-DXL_LISTING", header]).text
    names = [
        one
        for one in re.findall(r"xl_defines (\w+)", listing)
        if not re.search("tile|undefined", one)
    ]
    vectors, k, memory = next(inputs())
    spelled = {
        (name, define(name, Given(vectors, k, memory.copy(), number))[0]): number
        for name in names
        for number in NUMBERS
    }
    return [(name, number) for (name, _), number in spelled.items()]


def source_of(calls):
    vectors, k, memory = next(inputs())
    lines = []
    for name, number in calls:
        arguments, result = define(name, Given(vectors, k, memory.copy(), number))
        lines.append(f"run([] {{ {'' if result is None else 'put'}({name}({arguments})); }});")
    body = "\n".join(lines)
    return (
        f"{PRELUDE}int main() {{ while (fread(given, sizeof given, 1, stdin)) {{\n{body}\n}} }}\n"
    )


def built(engine, matrix, calls, is_soft):
    """Gives a function that runs one of the programs."""
    target = matrix.targets["x86-amx-soft"]
    options = cross_options(matrix.compiler("gcc"), target.arch, FLAGS) | {"CMAKE_BUILD_TYPE": ""}
    if is_soft:
        simde = str(Path(engine.addition(SIMDE).path).parent)
        options |= {"STAND_INS": ";".join(target.stand_ins), "SIMDE": simde}
    files = read_tree(ROOT / "native/runner/soft", "soft") | {"trial/CMakeLists.txt": PROJECT}
    files["trial/vectors.cpp"] = source_of(calls).encode()
    files["trial/tiles.cpp"] = (PRELUDE + TILES).encode()
    with open_build_folder(engine, f"test-intrinsics-{is_soft}") as folder:
        folder.configure(files, "trial", options)
        folder.build("Building")
    qemu = [target.arch.qemu, "-cpu", target.cpu] * is_soft
    return lambda name, given: (
        engine.check([*qemu, str(folder.path / "build" / name)], stdin=given).stdout
    )


@pytest.fixture(scope="module")
def soft(engine, matrix, calls):
    return built(engine, matrix, calls, True)


def wrong_calls(program, calls):
    given = b"".join(v.tobytes() + k.to_bytes(8, "little") + m.tobytes() for v, k, m in inputs())
    outputs = np.frombuffer(program("vectors", given), np.uint8).reshape(
        -1, len(calls), 64 + MEMORY
    )
    wrong = set()
    for (vectors, k, memory), rows in zip(inputs(), outputs, strict=True):
        for (name, number), row in zip(calls, rows, strict=True):
            right = Given(vectors, k, memory.copy(), number)
            result = define(name, right)[1]
            result = np.zeros(0, np.uint8) if result is None else np.ascontiguousarray(result)
            actual = row[: result.nbytes].view(result.dtype)
            is_same = actual.view(f"u{result.itemsize}") == result.view(f"u{result.itemsize}")
            if result.dtype.kind == "f":
                is_same |= np.isnan(actual) & np.isnan(result)
            if "14" in name:
                is_same |= np.isclose(actual, result, rtol=2**-14, atol=2**-140)
            if (
                not is_same.all()
                or row[result.nbytes : 64].any()
                or (row[64:] != right.memory).any()
            ):
                wrong.add(name)
    return sorted(wrong)


def check_tiles(program):
    tiles = np.random.default_rng(0).normal(size=(3, 16, 32)).astype("<f4")
    tiles = (tiles.view("<u4") >> 16).astype("<u2").view(np.uint8)
    *whole, halves, zeros = np.frombuffer(program("tiles", tiles.tobytes()), "<i4").reshape(
        6, 16, 16
    )
    sums, a, b = (
        np.ascontiguousarray(one)
        for one in (tiles[0, :7, :20], tiles[1, :7, :12], tiles[2, :3, :20])
    )
    for actual, signs in zip(whole, ("ii", "iu", "ui", "uu"), strict=True):
        x, y = (one.view(f"{sign}1").astype(int) for one, sign in zip((a, b), signs, strict=True))
        right = sums.view("<i4") + np.einsum("mkj,knj->mn", x.reshape(7, 3, 4), y.reshape(3, 5, 4))
        assert (actual == np.pad(right.astype("<i4"), ((0, 9), (0, 11)))).all()
    x, y = widened(a.view("<u2")), widened(b.view("<u2"))
    for row in range(7):
        parts = np.zeros(10, "<f4")
        for k in range(3):
            parts = flushed(fused(np.tile(x[row, 2 * k : 2 * k + 2], 5), y[k], parts))
        assert (
            halves.view("<f4")[row, :5] == sums.view("<f4")[row] + (parts[::2] + parts[1::2])
        ).all()
    assert not zeros.any()


def test_each_stand_in_follows_its_definition(soft, calls):
    assert len({name for name, _ in calls}) > 1000
    assert wrong_calls(soft, calls) == []


def test_no_stand_in_evaluates_an_argument_twice(engine, soft):
    with open_build_folder(engine, "test-intrinsics-True") as folder:
        headers = folder.path / "src/soft", folder.path / "build/soft"
    headers += (Path(engine.addition(SIMDE).path).parent,)
    command = ["x86_64-linux-gnu-gcc", *FLAGS, *(f"-isystem{one}" for one in headers), "-E", "-P"]

    def expanded(lines, *options):
        text = "\n".join(["#include <immintrin.h>", *lines])
        return engine.check([*command, *options, "-"], stdin=text.encode()).text

    macros = re.findall(r"#define (_mm\w+)\(([^)]+)\)", expanded([], "-dM"))
    uses = (
        f'@"{name}" {name}({",".join(f"ARG{at}" for at in range(names.count(",") + 1))})'
        for name, names in macros
    )
    words = (re.findall(r"^\w+|ARG\d+", one) for one in expanded(uses).split('@"')[1:])
    assert len(macros) > 1000
    assert [one[0] for one in words if len({*one}) < len(one)] == ["_mm_test_all_ones"]  # GCC's


def test_the_tiles_follow_their_definitions(soft):
    check_tiles(soft)


@pytest.mark.slow
def test_a_real_cpu_follows_the_same_definitions(engine, matrix, calls):
    flags = set(Path("/proc/cpuinfo").read_text().split())
    if "avx512_vbmi2" not in flags:
        pytest.skip("this CPU has no AVX-512 with VBMI2")
    for flag, marks in ("avx_vnni", "_avx_"), ("avx512_bf16", "pbh|bf16"):
        calls = [one for one in calls if flag in flags or not re.search(marks, one[0])]
    real = built(engine, matrix, calls, False)
    # GCC 14 moves only 8 of the 16 bits of their mask.
    assert {*wrong_calls(real, calls)} <= {"_mm512_mask_dpbf16_ps", "_mm512_maskz_dpbf16_ps"}
    if "amx_bf16" in flags:
        check_tiles(real)
