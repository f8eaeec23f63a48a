"""A ggml tree: its own checkout, or the copy inside llama.cpp or whisper.cpp."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import ClassVar

from crosslane.config.matrix import Target
from crosslane.subjects import ggml_source, kleidiai
from crosslane.subjects.record import OutOfReach, Subject
from crosslane.subjects.snapshot import read_tree
from crosslane.support.errors import InputError
from crosslane.toolchain.engines import Engine

_REQUIRED = (
    "ggml_get_type_traits_cpu",
    "ggml_cpu_init",
    "ggml_get_type_traits",
    "ggml_graph_plan",
    "ggml_threadpool_new",
    "ggml_log_set",
    "ggml_backend_cpu_reg",
    "ggml_backend_reg_get_proc_address",
    "ggml_backend_alloc_ctx_tensors_from_buft",
)
_OPTIONAL = (
    "GGML_HINT_SRC0_IS_HADAMARD",
    "ggml_add_id",
    "ggml_conv_2d_direct",
    "ggml_conv_2d_dw_direct",
    "ggml_conv_3d_direct",
    "ggml_cpu_has_dotprod",
    "ggml_geglu_quick",
    "ggml_glu_split",
    "ggml_l2_norm",
    "ggml_lightning_indexer",
    "ggml_rope_multi",
    "ggml_rope_multi_back",
    "ggml_rope_set_offset",
    "ggml_scale_bias",
    "ggml_set_rows",
    "ggml_soft_max_add_sinks",
    "ggml_soft_max_ext_back",
    "use_ref",
)

_OUT_OF_REACH = (
    OutOfReach(
        "SpacemiT", ("GGML_USE_CPU_RISCV64_SPACEMIT", "GGML_CPU_RISCV64_SPACEMIT"), ("spacemit",)
    ),
    OutOfReach("xtheadvector", ("__riscv_xtheadvector",)),
    OutOfReach("WebAssembly", ("__wasm__", "__wasm_simd128__", "__wasm_relaxed_simd__"), ("wasm",)),
)
_TESTS = "tests/test-backend-ops.cpp"

# llamafile is on, as llama.cpp builds it. Release flags are ggml's own, plus debug information.
CMAKE_OPTIONS = {
    "BUILD_SHARED_LIBS": "OFF",
    "GGML_CCACHE": "OFF",
    "GGML_LLAMAFILE": "ON",
    "GGML_NATIVE": "OFF",
    "GGML_OPENMP": "OFF",
}
_ALL_VARIANTS = {
    "ADAPTER": "variants",
    "BUILD_SHARED_LIBS": "ON",
    "GGML_BACKEND_DL": "ON",
    "GGML_CPU_ALL_VARIANTS": "ON",
}


def _is_cpu_source(path: str) -> bool:
    top = path.partition("/")[0]
    is_other_backend = re.fullmatch(r"src/ggml-(?!cpu|amx)\w+", path)
    is_part = top in ("CMakeLists.txt", "cmake", "include", "src") or top.endswith(".in")
    return is_part and not is_other_backend


def _declared(files: Mapping[str, bytes]) -> set[str]:
    headers = b"\n".join(text for name, text in files.items() if name.startswith("ggml/include/"))
    return set(re.findall(r"\w+", headers.decode(errors="replace")))


class Ggml(Subject):
    name = option = adapter = "ggml"
    title = "a ggml tree"
    help = "a ggml, llama.cpp or whisper.cpp checkout"
    out_of_scope = (
        r"src/(gguf|ggml-opt|ggml-backend-(meta|dl))\.\w+|.*\.(md|pc\.in)"
        r"|include/(gguf|ggml-(?!cpu|backend|alloc)[\w-]+)\.h"
    )
    shared_with_others = r"src/ggml(?!-quants)[\w-]*\.c(pp)?"
    beyond_portable = r"src/ggml-cpu/(arch/(?!x86/)\w+|kleidiai|spacemit)/.*\.c(pp)?"
    out_of_reach = _OUT_OF_REACH
    without_tests = (
        f"This tree has no {_TESTS}, so only the operations with an oracle have cases. "
        "--tests-from borrows those of a ggml or llama.cpp checkout."
    )
    takes_options = True
    variant_files = r".*(CMakeLists\.txt|\.cmake|feats\.\w+)"
    simd_macros = ("GGML_SIMD",)
    portable_functions = r".*_(generic|ref)\b.*"
    entry_points: ClassVar[tuple[str, ...]] = "ggml_compute_forward_{op}", "ggml_graph_compute"
    before_threads = "ggml_graph_compute"
    caveats = MappingProxyType(
        {
            "coarse": "Judged more loosely, by what their bits allow them to lose: the quantizers "
            "of the cases with path=coarse.",
            "kleidiai": "Judged more loosely, since KleidiAI rounds the activations, and some "
            "weights, in ways of its own: the quantized cases with path=kleidiai.",
        }
    )

    @classmethod
    def find(cls, folder: Path) -> Path | None:
        def is_ggml(at: Path) -> bool:
            return (at / "include/ggml.h").is_file() and (at / "CMakeLists.txt").is_file()

        return next(filter(is_ggml, (folder, folder / "ggml")), None)

    @classmethod
    def read(cls, folder: Path) -> tuple[Path, dict[str, bytes]]:
        root = cls.find(folder)
        if root is None and (folder / "ggml.h").is_file():
            raise _too_old(folder, _REQUIRED[0])
        if root is None:
            lack = "has no include/ggml.h or ggml/include/ggml.h"
            raise InputError(
                f"{folder} is not a ggml tree: it {lack if folder.is_dir() else 'is no folder'}",
                "Give a ggml, llama.cpp or whisper.cpp checkout, or its ggml/ folder.",
            )
        files = read_tree(root, cls.name, _is_cpu_source)
        if missing := sorted(set(_REQUIRED) - _declared(files), key=_REQUIRED.index):
            raise _too_old(folder, missing[0])
        return root, files

    def generated_files(self) -> dict[str, bytes]:
        """A header, and no option, so that trees of any age share their build folders."""
        declared = _declared(self.files)
        names = [name for name in _OPTIONAL if name in declared]
        if any(b"GGML_CPU_TILED_MM" in text for text in self.files.values()):
            names.append("TILED_PATH")
        header = "".join(f"#define HAS_{name}\n" for name in names)
        header += ggml_source.form_definitions(self.files)
        return {"native/runner/ggml/tree_has.h": header.encode()}

    def operations(self) -> list[str]:
        return ggml_source.operations(self.files)

    @classmethod
    def tests_file(cls, folder: Path) -> Path | None:
        """llama.cpp has them beside its ggml folder."""
        is_inside = folder.name == "ggml" and not (folder / "tests").is_dir()
        return (folder.parent if is_inside else folder) / _TESTS

    @classmethod
    def builds_graphs(cls, file: str) -> bool:
        return file.endswith(("/src/ggml.c", "/include/ggml.h"))

    def recorder_sources(self) -> dict[str, bytes]:
        builders = {name: text for name, text in self.files.items() if "/ggml-cpu/" not in name}
        named = set(re.findall(rb'"(ggml-cpu/[\w./-]+\.h)"', b"".join(builders.values())))
        headers = {f"ggml/src/{path.decode()}" for path in named} & self.files.keys()
        builders |= {name: self.files[name] for name in headers}
        return builders | {_TESTS: self.tests} if self.tests else {}

    def cmake_options(self, target: Target) -> Mapping[str, str]:
        options = CMAKE_OPTIONS | dict(target.ggml)
        if target.ladder:
            rungs = (f"{name} {text.partition(' ')[2]}" for name, text in target.ladder.items())
            options |= _ALL_VARIANTS | {"LADDER": ";".join(rungs)}
        return options

    def outside_sources(self, engine: Engine, target: Target) -> Mapping[str, str]:
        return kleidiai.options(engine, self.files) if kleidiai.is_used(target.ggml) else {}

    def untried_since(self, base: Subject, engine: Engine, target: Target) -> str:
        is_used = kleidiai.is_used(target.ggml)
        return kleidiai.untried(engine, base.files, self.files) if is_used else ""

    def with_backends(self, targets: Sequence[Target]) -> list[Target]:
        fitting = (one for one in targets if "dotprod" in one.features)
        lacking = (one for one in fitting if not kleidiai.is_used(one.ggml))
        return [
            one.with_option(kleidiai.OPTION, True) for one in lacking if kleidiai.pin_of(self.files)
        ]


def _too_old(folder: Path, function: str) -> InputError:
    return InputError(
        f"The ggml in {folder} is too old: its headers lack {function}()",
        "crosslane needs a tree from November 2024 or later.",
    )


SUBJECT = Ggml
