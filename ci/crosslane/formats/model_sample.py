"""A few rows from a few tensors of a GGUF file. The rest of the file is never read."""

import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from more_itertools import map_reduce
from numpy.typing import NDArray

from crosslane.formats.blocks import FLOAT_TYPES, FORMATS, Bytes, Floats, decode
from crosslane.formats.gguf_file import StoredTensor, read_header
from crosslane.formats.model_header import mapped
from crosslane.support.console import say
from crosslane.support.errors import InputError

TENSORS_PER_TYPE = 4
ROWS_PER_TENSOR = 16
MAX_ROW_ELEMENTS = 2**15  # of a longer row, only the start is taken
# Far beyond this, whether a sum overflows would depend on the order of its terms.
MAX_WEIGHT = 2.0**64
_TENSORS_TRIED = 4 * TENSORS_PER_TYPE
_MAX_LABEL = 36
_NO_WEIGHTS = ("i8", "i16", "i32", "i64", "f64", "q8_1", "q8_K")


@dataclass(frozen=True)
class Sample:
    file: str
    name: str  # unique within its type, and safe in a case's id
    type: str
    elements: int  # in a row
    rows: Bytes


def sample_model(path: Path, seed: int) -> list[Sample]:
    with mapped(path) as data:
        _, tensors = read_header(data)
        data.madvise(mmap.MADV_RANDOM)
        samples = list(_sample_types(path, data, tensors, seed))
    if not samples:
        raise InputError(
            f"{path}: no usable weights among its {len(tensors)} tensors",
            "Of a model that is split into several files, name one that holds weight matrices.",
        )
    return samples


def usable_rows(values: Floats) -> NDArray[np.bool_]:
    return np.asarray((np.abs(values) <= MAX_WEIGHT).all(axis=1))


def _candidates(tensors: list[StoredTensor]) -> dict[str, list[StoredTensor]]:
    """By type. Vectors of floats are norms and biases, which say nothing of a model's products."""
    by_type = map_reduce((one for one in tensors if all(one.shape)), lambda one: one.type)
    matrices = {kind: [one for one in found if one.rows > 1] for kind, found in by_type.items()}
    return {
        kind: matrices[kind] or found
        for kind, found in by_type.items()
        if matrices[kind] or kind not in FLOAT_TYPES or not any(matrices.values())
    }


def _sample_types(
    path: Path, data: mmap.mmap, tensors: list[StoredTensor], seed: int
) -> Iterator[Sample]:
    rng = np.random.default_rng(seed)
    by_type = _candidates(tensors)
    if unknown := [kind for kind, found in by_type.items() if not found[0].block]:
        listed = ", ".join(unknown[:8]) + (", ..." if len(unknown) > 8 else "")
        say(f"{path}: left out, as unknown to the gguf package: {listed}", "yellow")
    for kind, candidates in by_type.items():
        if kind in _NO_WEIGHTS:
            say(f"{path}: left out, as no type of weights: {kind}", "yellow")
        elif candidates[0].block:
            yield from _sample_tensors(path, data, candidates, rng)


def _sample_tensors(
    path: Path, data: mmap.mmap, candidates: list[StoredTensor], rng: np.random.Generator
) -> Iterator[Sample]:
    labels: set[str] = set()
    for index in rng.permutation(len(candidates))[:_TENSORS_TRIED]:
        tensor = candidates[index]
        elements = min(tensor.shape[0], MAX_ROW_ELEMENTS)
        size = elements // tensor.block * tensor.size
        chosen = rng.choice(tensor.rows, min(tensor.rows, ROWS_PER_TENSOR), replace=False)
        starts = (tensor.start + int(row) * tensor.row_bytes for row in sorted(chosen))
        rows = np.array([np.frombuffer(data[start : start + size], np.uint8) for start in starts])
        rows = _screened(f"{path}: tensor {tensor.name!r}", tensor.type, rows)
        if len(rows):
            label = re.sub(r"[^\w.]", "_", tensor.name, flags=re.A)[-_MAX_LABEL:] or "unnamed"
            while label.lower() in labels:  # -k ignores case
                label += "_"
            labels.add(label.lower())
            yield Sample(str(path), label, tensor.type, elements, rows)
        if len(labels) == TENSORS_PER_TYPE:
            return


def _screened(where: str, kind: str, rows: Bytes) -> Bytes:
    if kind not in FORMATS:
        return rows
    values = decode(kind, rows)
    usable = usable_rows(values)
    if not usable.all():
        share = f"{np.count_nonzero(~usable)} of {len(rows)} sampled rows"
        say(f"{where}: left out {share}, which hold NaN, infinity or weights over 2^64", "yellow")
    elif not values.any():
        say(f"{where}: the sampled rows are all zero, so they test little", "yellow")
    return rows[usable]
