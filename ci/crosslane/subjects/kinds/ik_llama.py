"""ik_llama.cpp, a fork of llama.cpp with kernels and formats of its own."""

import re
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from crosslane.config.matrix import Target
from crosslane.subjects.kinds.ggml import Ggml
from crosslane.subjects.snapshot import read_tree
from crosslane.support.errors import InputError

# The fork's default for GGML_IQK_FA_ALL_QUANTS is ON, which more than triples its slowest files.
CMAKE_OPTIONS = {
    "BUILD_SHARED_LIBS": "OFF",
    "GGML_CCACHE": "OFF",
    "GGML_IQK_FA_ALL_QUANTS": "OFF",
    "GGML_NATIVE": "OFF",
    "GGML_OPENMP": "OFF",
}
_KERNELS = "src/iqk/iqk_mul_mat.cpp"
_REQUIRED = "src/iqk/fa/iqk_fa_templates.h"


def _is_cpu_source(path: str) -> bool:
    is_other_backend = re.fullmatch(r"src/(ggml-\w+|kompute.*|vulkan.*)", path)
    is_part = path.partition("/")[0] in ("CMakeLists.txt", "cmake", "include", "src")
    return is_part and not is_other_backend


class IkLlama(Ggml):
    name = adapter = "ik_llama"
    title = "ik_llama.cpp"
    repacks_on_load = False
    without_tests = variant_files = ""
    entry_points = "iqk_{op}", *Ggml.entry_points
    caveats = MappingProxyType(
        {
            **Ggml.caveats,
            "requantized": "Judged more loosely, since the fork may round the weights to 8 bits "
            "first: the cases with path=requantized.",
            "": "Not judged in ik_llama.cpp: the vec_dot of quantized types, fused products, "
            "bf16_r16, i2_s, the q4_0_NxM types, the quantizers of the four kt types, and the "
            "dequantizers of iq1_kt, iq2_kt and iq3_kt. By default, flash attention is built only "
            "for heads of 128, and without GGML_IQK_FA_ALL_QUANTS.",
        }
    )

    @classmethod
    def find(cls, folder: Path) -> Path | None:
        root = super().find(folder)
        return root if root and (root / _KERNELS).is_file() else None

    @classmethod
    def read(cls, folder: Path) -> tuple[Path, dict[str, bytes]]:
        root = cls.find(folder)
        if root is None:
            raise InputError(f"{folder} is not {cls.title}: its ggml has no {_KERNELS}")
        if not (root / _REQUIRED).is_file():
            raise InputError(
                f"The {cls.title} in {folder} is too old: it lacks {_REQUIRED}",
                "crosslane is tested with the fork as it was in August 2026.",
            )
        return root, read_tree(root, cls.name, _is_cpu_source)

    @classmethod
    def tests_file(cls, folder: Path) -> Path | None:
        """The fork's have no list of cases that a recorder could ask for."""
        return None

    @classmethod
    def why_not_on(cls, target: Target) -> str | None:
        if {"avx2", "dotprod"} & {*target.features} or target.ladder:
            return super().why_not_on(target)
        return f"{cls.title} supports only x86-64 with AVX2, and AArch64 with the dot product"

    def generated_files(self) -> dict[str, bytes]:
        """It is probed as a ggml tree, which has in ggml-cpu.c what the fork keeps in ggml.c."""
        files = {f"ggml/{name.partition('/')[2]}": text for name, text in self.files.items()}
        files["ggml/src/ggml-cpu.c"] = files["ggml/src/ggml.c"]
        return Ggml(self.folder, files).generated_files()

    def cmake_options(self, target: Target) -> Mapping[str, str]:
        """The fork has no option for Arm's extensions, so it gets the target's flags."""
        return CMAKE_OPTIONS | {"GGML_ARCH_FLAGS": ";".join(target.flags)} | dict(target.ggml)


SUBJECT = IkLlama
