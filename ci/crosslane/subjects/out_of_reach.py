"""Code for a CPU or a backend that no target can run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class OutOfReach:
    title: str
    macros: tuple[str, ...]  # whose #if, or if() in CMake, guards its code
    folders: tuple[str, ...] = ()  # by name, at any depth

    def marks(self, path: str, condition: str = "") -> bool:
        """Whether the file is part of it, or the text names one of its macros."""
        words = {*re.findall(r"\w+", condition)}
        return bool({*path.split("/")[:-1]} & {*self.folders} or words & {*self.macros})

    def is_in(self, files: Mapping[str, bytes]) -> bool:
        macros = [macro.encode() for macro in self.macros]
        return any(map(self.marks, files)) or any(m in t for t in files.values() for m in macros)


IN_GGML = (
    OutOfReach(
        "SpacemiT", ("GGML_USE_CPU_RISCV64_SPACEMIT", "GGML_CPU_RISCV64_SPACEMIT"), ("spacemit",)
    ),
    OutOfReach("xtheadvector", ("__riscv_xtheadvector",)),
    OutOfReach("WebAssembly", ("__wasm__", "__wasm_simd128__", "__wasm_relaxed_simd__"), ("wasm",)),
)
