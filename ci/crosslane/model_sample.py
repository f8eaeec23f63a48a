"""A few rows from a few tensors of a GGUF file. The rest of the file is never read."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from gguf import GGUFReader

from crosslane.errors import InputError
from crosslane.formats import Bytes

TENSORS_PER_TYPE = 4
ROWS_PER_TENSOR = 16


@dataclass(frozen=True)
class Sample:
    name: str
    type: str
    rows: Bytes


def sample_model(path: Path, seed: int) -> list[Sample]:
    try:
        tensors = GGUFReader(path).tensors
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, LookupError) as error:
        raise InputError(f"{path}: truncated, or not a GGUF file ({error})") from error
    by_type = defaultdict(list)
    for tensor in tensors:
        by_type[tensor.tensor_type.name.lower().replace("_k", "_K")].append(tensor)
    rng = np.random.default_rng(seed)
    samples = []
    for kind, candidates in by_type.items():
        for index in sorted(rng.permutation(len(candidates))[:TENSORS_PER_TYPE]):
            tensor = candidates[index]
            rows = tensor.data.reshape(-1, tensor.data.shape[-1]).view(np.uint8)
            chosen = np.sort(rng.choice(len(rows), min(len(rows), ROWS_PER_TENSOR), replace=False))
            name = re.sub(r"[^\w.]", "_", tensor.name, flags=re.A)
            samples.append(Sample(name, kind, np.array(rows[chosen])))
    return samples


def save_samples(samples: list[Sample], path: Path) -> None:
    arrays = {f"{sample.type} {sample.name}": sample.rows for sample in samples}
    np.savez(path, allow_pickle=False, **arrays)


def load_samples(path: Path) -> list[Sample]:
    with np.load(path) as arrays:
        return [Sample(key.split()[1], key.split()[0], arrays[key]) for key in arrays]
