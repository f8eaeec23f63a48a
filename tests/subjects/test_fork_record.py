"""--ggml tells ik_llama.cpp from ggml. Nothing here is built."""

import pytest

from crosslane.subjects import fitting_targets, kind_in, named
from crosslane.subjects.kinds.ik_llama import IkLlama
from crosslane.support.errors import InputError
from support import run_test


@pytest.fixture
def fork(tmp_path):
    sources = "ggml.c", "iqk/iqk_mul_mat.cpp", "iqk/fa/iqk_fa_templates.h", "ggml-cuda/mmq.cu"
    for name in "CMakeLists.txt", "include/ggml.h", *(f"src/{name}" for name in sources):
        (path := tmp_path / "fork/ggml" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return tmp_path / "fork"


def test_one_flag_takes_both(fork, llama_cpp):
    assert [named({"ggml": tree}).name for tree in (fork, fork / "ggml", llama_cpp)] == [
        "ik_llama",
        "ik_llama",
        "ggml",
    ]
    assert kind_in(fork) is IkLlama
    assert not any("cuda" in name for name in IkLlama.load(fork).files)


def test_an_early_fork_is_refused(fork):
    (fork / "ggml/src/iqk/fa/iqk_fa_templates.h").unlink()
    with pytest.raises(InputError, match=r"ik_llama\.cpp in .* is too old"):
        named({"ggml": fork})


def test_default_targets_that_it_lacks_are_left_out(fork, matrix, capsys):
    kept = fitting_targets(IkLlama.load(fork), matrix.select([]))
    assert [target.name for target in kept] == ["x86-avx2", "arm-i8mm"]
    assert "Left out: riscv-vl128" in "".join(capsys.readouterr())


def test_a_named_target_that_it_lacks_has_no_result(fork, tmp_path):
    _, results = run_test(tmp_path / "out", "arm-neon", "--ggml", fork, expect=3)
    assert "supports only x86-64 with AVX2" in results["targets"]["arm-neon"]["error"]
