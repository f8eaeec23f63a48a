"""The files of examples/released for Debian's libraries, their drafts, and reviews of dav1d."""

import re
import shutil

import pytest

from crosslane.results.findings import find_findings
from crosslane.results.schema import cases_of
from review_support import Repository
from support import ROOT, crosslane, edit, run_test

pytestmark = pytest.mark.slow
SAMPLING = "downsample", "upsample", "fancy_upsample"
ISAL = "gf_vect_dot_prod", "gf_vect_mad", "pq_gen"
# By file: its package, the architectures that it has code for, and the variants that fail.
LIBRARIES = {
    "volk": (
        "volk",
        {"x86", "arm", "riscv"},
        {f"volk_32f_index_{end}_{bits}u_rvv" for end in ("max", "min") for bits in (16, 32)}
        | {"volk_32fc_x2_square_dist_32f_u_avx2"},
    ),
    "libyuv": ("libyuv", {"x86", "arm"}, {"SplitRGBRow_Any_AVX2", "YUY2ToNVUVRow_Any_AVX2"}),
    "xxhash": ("xxhash", {"x86", "arm"}, set()),
    "libjpeg-turbo": (
        "libjpeg-turbo",
        {"x86", "arm"},
        {f"jsimd_h2v{v}_{op}_{isa}" for v in (1, 2) for op in SAMPLING for isa in ("sse2", "avx2")}
        | {"jsimd_h2v2_downsample_neon"},
    ),
    "dav1d": ("dav1d", {"x86", "arm", "riscv"}, set()),
    "libwebp": ("libwebp", {"x86", "arm"}, {"GradientUnfilter_SSE2"}),
    "isa-l": (
        "libisal",
        {"x86", "arm"},
        {f"{op}_{isa}" for op in ISAL for isa in ("sse", "avx2", "neon")}
        | {f"{op}_{isa}" for op in ("gf_vect_mul", "xor_gen") for isa in ("sse", "avx", "neon")}
        | {"crc32_iscsi_00", "crc32_iscsi_01"},
    ),
}


@pytest.fixture
def unpack(debian_source, tmp_path):
    def beside_its_file(name):
        package, folder = LIBRARIES[name][0], tmp_path / "library"
        shutil.copytree(debian_source(package), folder / package, symlinks=True)
        return shutil.copy(ROOT / f"examples/released/{name}.yaml", folder / "functions.yaml")

    return beside_its_file


@pytest.mark.parametrize("name", LIBRARIES)
def test_each_has_the_documented_faults(unpack, tmp_path, name):
    _, architectures, faults = LIBRARIES[name]
    results = run_test(tmp_path / "out", "--functions", unpack(name), expect=int(bool(faults)))[1]
    assert {one.code["function"] for one in find_findings(results)} == faults
    assert {target.partition("-")[0] for target, _ in cases_of(results)} == architectures
    assert len({case["op"] for _, case in cases_of(results)}) >= (15 if name == "xxhash" else 20)


@pytest.mark.parametrize(
    ("name", "headers", "least"),
    [("volk", "volk/kernels/volk/*.h", 650), ("libyuv", "libyuv/include/libyuv/row.h", 680)],
)
def test_the_unedited_draft_runs(unpack, tmp_path, name, headers, least):
    (path := unpack(name)).unlink()
    given = sorted(path.parent.glob(headers))
    done = crosslane("init", "--engine", "rootfs", "--functions", *given, cwd=path.parent, expect=0)
    assert int(re.search(r"with (\d+) variants", done.stdout)[1]) >= least
    _, results = run_test(
        tmp_path / "out", "--functions", path, "-k", "ties or fast-path", expect=1
    )
    assert len({case["type"] for _, case in cases_of(results)}) >= least


@pytest.mark.parametrize(
    ("file", "after", "old", "new", "status"),
    [
        (
            "x86/mc_avx2.asm",
            "%macro AVG 1",
            "pmulhrsw             m1, m2",
            "pmulhrsw m1, m2, m1",
            0,
        ),
        ("x86/mc_avx2.asm", "%macro AVG 1", "paddw                m1", "paddb m1", 1),
        ("arm/64/mc.S", ".macro avg ", r"\t0\().8h,   \t2\().8h", r"\t2\().8h, \t0\().8h", 0),
        ("arm/64/mc.S", ".macro avg ", r"\t1\().8h,   #5", r"\t1\().8h, #4", 1),
    ],
)
def test_review_of_assembly(unpack, tmp_path, file, after, old, new, status):
    repository = Repository(unpack("dav1d").parent, tmp_path / "out").commit()
    edit(repository.folder / "dav1d/src" / file, old, new, after)
    repository.review("main", expect=status)
