"""The kinds of argument that a functions file may declare. record.py says what a kind answers."""

import functools

from crosslane.config.functions.kinds.buffer import Buffer, Stride
from crosslane.config.functions.kinds.constant import Choice, Constant, EnumChoice
from crosslane.config.functions.kinds.derived import Derived
from crosslane.config.functions.kinds.notation import with_clauses
from crosslane.config.functions.kinds.number import Scalar, Size
from crosslane.config.functions.kinds.pointers import Pointers
from crosslane.config.functions.kinds.record import DeclaredArgument
from crosslane.config.functions.kinds.struct import Struct

# A text is of the first kind whose `start` it matches.
KINDS: tuple[type[DeclaredArgument], ...] = (
    Choice,
    Constant,
    EnumChoice,
    Struct,
    Pointers,
    Buffer,
    Derived,
    Stride,
    Size,
    Scalar,
)
_WORDS = {word.name: word for kind in KINDS for word in kind.words}


@functools.lru_cache(maxsize=4096)
def parse_argument(text: str) -> DeclaredArgument:
    text = " ".join(text.split())
    kind = next(one for one in KINDS if one.start.match(text))
    argument = with_clauses(*kind.read(text), _WORDS)
    argument.check()
    return argument
