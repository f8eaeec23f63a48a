"""The text that a model is scored on."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from crosslane.support.errors import InputError
from crosslane.tools.drift.gpt2 import Gpt2
from crosslane.tools.drift.tokenizer import Tokenizer

BUNDLED_TEXT = Path(__file__).parent / "text.txt"
DEFAULT_TOKENS = 32
_MAX_BYTES_READ = 2**18


@dataclass(frozen=True)
class Passage:
    tokens: list[int]
    followers: list[int]  # the token after each, which the model should predict
    continuation: int  # how many tokens to generate after it


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            start = file.read(_MAX_BYTES_READ)
        decoder = codecs.getincrementaldecoder("utf-8-sig")()
        return decoder.decode(start, len(start) < _MAX_BYTES_READ).replace("\r\n", "\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, at byte {error.start}") from error


def choose_passage(
    model: Gpt2, tokenizer: Tokenizer, text: str, count: int | None, continuation: int
) -> Passage:
    """Without a count, a short text or context is used whole."""
    ids = tokenizer.encode(text)
    room = model.context - max(continuation - 1, 0)
    count = count or max(min(DEFAULT_TOKENS, len(ids) - 1, room), 1)
    if count > room:
        raise InputError(
            f"{count} tokens and a continuation of {continuation} do not fit the model's context "
            f"of {model.context}",
            "Lower --tokens or --continuation.",
        )
    if count >= len(ids):
        or_fewer = ", or lower --tokens" if len(ids) > 1 else ""
        raise InputError(
            f"The text has {len(ids)} tokens, and scoring {count} takes {count + 1}",
            f"Give a longer file with --text{or_fewer}.",
        )
    if max(ids[: count + 1]) >= model.vocabulary:
        raise InputError(f"The tokenizer has more than the model's {model.vocabulary} tokens")
    return Passage(ids[:count], ids[1 : count + 1], continuation)
