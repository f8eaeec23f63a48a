"""The library's type table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType
from typing import Any

import numpy as np

from crosslane.kernels._library import library
from crosslane.support.errors import suggestion

TypeLike = str | int
"""ggml's name for a type, or its id, such as a `gguf.GGMLQuantizationType`."""

_FLOATS: dict[str, type] = {"f32": np.float32, "f16": np.float16}


@dataclass(frozen=True)
class TypeInfo:
    id: int
    name: str
    block_elements: int
    block_bytes: int
    alignment: int
    activation: str
    is_weight: bool
    can_repack: bool

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of an array that holds rows of this type."""
        return np.dtype(_FLOATS.get(self.name, np.uint8))


@cache
def types() -> Mapping[str, TypeInfo]:
    """Every type of the library, by name."""
    lib = library()
    known = {}
    for number in range(lib.c.CL_TYPE_LIMIT):
        if info := lib.c.cl_describe_type(number):
            name = lib.text(info.name)
            activation = lib.text(lib.c.cl_describe_type(info.activation).name)
            sizes = info.block_elements, info.block_bytes, info.alignment
            known[name] = TypeInfo(
                number, name, *sizes, activation, info.is_weight, info.can_repack
            )
    return MappingProxyType(known)


def find_type(wanted: TypeLike) -> TypeInfo:
    for info in types().values():
        if wanted in (info.name, info.id):
            return info
    raise ValueError(f"Unknown type {wanted!r}. {suggestion(str(wanted), types())}")


def weight_type(wanted: TypeLike) -> TypeInfo:
    info = find_type(wanted)
    if not info.is_weight:
        raise ValueError(f"{info.name} is no weight type")
    return info
