"""A model's files: a local folder, or a download from Hugging Face."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HFValidationError, RepositoryNotFoundError
from safetensors import SafetensorError, safe_open

from crosslane.formats.blocks import Floats, decode
from crosslane.support.errors import FatalError, InputError
from crosslane.tools.drift.tokenizer import Tokenizer

_FLOAT_TYPES = {"F32": "f32", "F16": "f16", "BF16": "bf16"}
_MAX_CONFIG_BYTES = 2**20
_FOLDER_ADVICE = "--model takes a folder with config.json, tokenizer.json and model.safetensors."


class Checkpoint:
    """Only what is asked for is downloaded, so an unsupported model costs one small file."""

    def __init__(self, name: str) -> None:
        self.name = name

    def config(self) -> dict[str, Any]:
        (path,) = self._files("config.json")
        try:
            with path.open("rb") as file:
                config = json.loads(file.read(_MAX_CONFIG_BYTES))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not JSON of up to 1 MiB: {error}") from error
        if not isinstance(config, dict):
            raise InputError(f"{path} holds no JSON object")
        return config

    def tokenizer(self) -> Tokenizer:
        (path,) = self._files("tokenizer.json")
        return Tokenizer(path)

    def tensors(self) -> dict[str, Floats]:
        """Those that are stored as f32 are mapped, not read."""
        paths = self._files("model*.safetensors")
        return {name: values for path in paths for name, values in _map_tensors(path).items()}

    def _files(self, pattern: str) -> list[Path]:
        folder, plain_name = Path(self.name), pattern.replace("*", "")
        if folder.is_dir():
            paths = sorted(path for path in folder.glob(pattern) if path.is_file())
        elif folder.exists() or self.name.startswith((".", "/")):
            raise InputError(f"--model {self.name} is not a folder", _FOLDER_ADVICE)
        else:
            paths = self._download(plain_name)
        if not paths:
            raise InputError(f"{self.name} has no {plain_name}", _FOLDER_ADVICE)
        return paths

    def _download(self, file: str) -> list[Path]:
        try:
            return [Path(hf_hub_download(self.name, file))]
        except (HFValidationError, RepositoryNotFoundError) as error:
            raise InputError(
                f"--model {self.name} is neither a folder nor a model that Hugging Face offers",
                "Check its spelling. For a private or gated model, run `hf auth login` first.",
            ) from error
        except Exception as error:  # its HTTP client, and so its errors, differ between versions
            if isinstance(error, EntryNotFoundError) and not isinstance(error, FileNotFoundError):
                return []  # the hub answered
            cause = str(error).strip().partition("\n")[0].partition(". ")[0]
            raise FatalError(
                f"{self.name} could not be downloaded from Hugging Face: {cause}",
                f"Check the name and the network, and try again. Offline, {_FOLDER_ADVICE}",
            ) from error


def _map_tensors(path: Path) -> dict[str, Floats]:
    # The library checks the file. It cannot map one, nor hand bf16 to NumPy.
    try:
        safe_open(path, "np")
    except SafetensorError as error:
        raise InputError(f"{path} is truncated, or not a safetensors file: {error}") from error
    data = np.memmap(path, np.uint8, "r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    tensors = {}
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name != "__metadata__" and entry["dtype"] in _FLOAT_TYPES and all(entry["shape"]):
            stored = data[start:][slice(*entry["data_offsets"])]
            values = decode(_FLOAT_TYPES[entry["dtype"]], stored[None])
            tensors[name] = values.reshape(entry["shape"])
    return tensors
