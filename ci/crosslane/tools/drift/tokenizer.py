"""Text to tokens and back, with `tokenizers` before or after its version 1.0."""

from pathlib import Path
from typing import Any

import tokenizers

from crosslane.support.errors import InputError


class Tokenizer:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            loaded: Any = tokenizers.Tokenizer.from_file(str(path))
            if hasattr(loaded, "compile"):
                loaded.padding = loaded.truncation = None
                loaded = loaded.compile()
            else:
                loaded.no_padding()
                loaded.no_truncation()
        except Exception as error:  # before 1.0 the library raises nothing narrower
            raise InputError(f"{path} is no tokenizer: {error}") from error
        self._tokenizer = loaded

    def encode(self, text: str) -> list[int]:
        try:
            return list(self._tokenizer.encode(text, add_special_tokens=False).ids)
        except Exception as error:
            raise InputError(f"{self._path} cannot encode the text: {error}") from error

    def decode(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=False))
