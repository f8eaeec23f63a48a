"""What the header of a GGUF model says, over all the files that it is split into."""

import mmap
import re
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from crosslane.formats.gguf_file import MalformedError, Setting, StoredTensor, read_header
from crosslane.support.errors import InputError

_PART = re.compile(r"(.*)-(\d{5})-of-(\d{5})\.gguf", re.S)


@dataclass(frozen=True)
class ModelHeader:
    paths: tuple[Path, ...]
    settings: Mapping[str, Setting]
    tensors: tuple[StoredTensor, ...]

    @property
    def name(self) -> str:
        part = _PART.fullmatch(self.paths[0].name)
        return part[1] if part else self.paths[0].stem

    @property
    def architecture(self) -> str:
        return str(self.settings.get("general.architecture", ""))

    def number(self, key: str) -> int:
        """One of its architecture's own; 0 if it has none, or one for each layer."""
        value = self.settings.get(f"{self.architecture}.{key}")
        return value if isinstance(value, int) and value > 0 else 0


@contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise MalformedError("not a regular file")
        if not status.st_size:
            raise MalformedError("the file is empty")
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            yield data
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except MalformedError as error:
        raise InputError(f"{path}: {error}") from error


def _read(path: Path) -> tuple[dict[str, Setting], list[StoredTensor]]:
    with mapped(path) as data:
        return read_header(data)


def read_model_header(path: Path) -> ModelHeader:
    """`path` may be any part of a split model."""
    settings, tensors = _read(path)
    count = settings.get("split.count", 1)
    if not isinstance(count, int) or count <= 1:
        return ModelHeader((path,), settings, tuple(tensors))
    named = _PART.fullmatch(path.name)
    if not named or int(named[3]) != count:
        raise InputError(
            f"{path} is one of {count:,} parts, and its name does not say where the others are",
            f"Name them like model-00001-of-{count:05}.gguf, in one folder.",
        )
    paths = [path.with_name(f"{named[1]}-{n + 1:05}-of-{count:05}.gguf") for n in range(count)]
    parts = list(map(_read, paths))
    settings, tensors = parts[0][0], [tensor for _, own in parts for tensor in own]
    if (promised := settings.get("split.tensors.count", len(tensors))) != len(tensors):
        raise InputError(f"{paths[0]}: its parts have {len(tensors):,} tensors, not {promised}")
    return ModelHeader(tuple(paths), settings, tuple(tensors))
