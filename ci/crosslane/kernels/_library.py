"""The C library, as its public header declares it."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from cffi import FFI

from crosslane.kernels._build import read_sources, shared_library
from crosslane.support.paths import native_dir


@dataclass(frozen=True)
class Library:
    ffi: Any
    c: Any

    def text(self, pointer: Any) -> str:
        return str(self.ffi.string(pointer).decode()) if pointer else ""

    def check(self, status: int) -> None:
        if status != self.c.CL_OK:
            error = MemoryError if status == self.c.CL_ERROR_SYSTEM else ValueError
            raise error(self.text(self.c.cl_status_text(status)))


@cache
def library() -> Library:
    sources = read_sources(native_dir())
    header = sources["include/crosslane_kernels.h"].decode()
    ffi = FFI()
    ffi.cdef(re.sub(r"(?ms)^#ifdef __cplusplus.*?^#endif|^#[^\n]*", "", header))
    return Library(ffi, ffi.dlopen(str(shared_library(sources))))


def tier() -> str:
    """The tier in use, such as "generic", "avx2", "avx512vnni", "i8mm" or "rvv"."""
    return library().text(library().c.cl_tier())


def select_tier(name: str | None) -> None:
    """Use this tier in the whole process, or with None the best. No kernel may be running."""
    lib = library()
    if name is None:
        lib.check(lib.c.cl_select_tier(lib.ffi.NULL))
    elif "\0" in name or lib.c.cl_select_tier(name.encode()) != lib.c.CL_OK:
        raise ValueError(f"{name!r} is no tier that this CPU can run")
