"""Print native/kernels/tables.c, from the code books in the `gguf` package.

Usage: python scripts/generate_tables.py > native/kernels/tables.c
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gguf import quants
from numpy.typing import NDArray

HEADER = """\
// Written by scripts/generate_tables.py. Do not edit.
//
// The values define ggml's formats. They come from the `gguf` Python package
// (MIT licence, Copyright (c) 2023 Georgi Gerganov).
#include "tables.h"

// clang-format off"""


def array(c_type: str, name: str, items: Sequence[str], per_line: int) -> str:
    """Define a C array that starts on a cache line."""
    lines = [", ".join(items[at : at + per_line]) for at in range(0, len(items), per_line)]
    body = "".join(f"    {line},\n" for line in lines)
    return f"_Alignas(64) const {c_type} {name}[{len(items)}] = {{\n{body}}};"


def values(name: str, numbers: Sequence[int]) -> str:
    """Define the 16 values of a 4-bit code."""
    return array("int8_t", name, [str(number) for number in numbers], 16)


def words(name: str, rows: NDArray[np.int8]) -> str:
    """Define an array with each row of bytes as one little-endian word."""
    width = rows.shape[1]
    items = [f"0x{row.tobytes()[::-1].hex()}" for row in rows]
    return array(f"uint{8 * width}_t", name, items, 32 // width)


def grid(quant: Any) -> NDArray[np.int8]:
    """Return a format's grid, with one entry in each row."""
    quant.init_grid()
    return np.asarray(quant.grid[0, 0], dtype=np.int8)


def sign_bytes() -> NDArray[np.int8]:
    """Return the eight signs of each sign code."""
    codes = np.frombuffer(quants.IQ2_XXS.ksigns, dtype=np.uint8)
    negative = np.unpackbits(codes[:, None], axis=1, bitorder="little")
    return np.where(negative, -1, 1).astype(np.int8)


def main() -> None:
    """Print the file."""
    print(
        HEADER,
        values("cl_iq4_values", quants.IQ4_NL.kvalues),
        values("cl_mxfp4_values", quants.MXFP4.kvalues),
        words("cl_iq2_xxs_grid", grid(quants.IQ2_XXS)),
        words("cl_iq2_xs_grid", grid(quants.IQ2_XS)),
        words("cl_iq3_xxs_grid", grid(quants.IQ3_XXS)),
        words("cl_sign_bytes", sign_bytes()),
        sep="\n\n",
    )


if __name__ == "__main__":
    main()
