"""`info locals` and `info args` for RISC-V, loaded into the user's gdb.

gdb 16 fails an assertion when it reads a variable that lives in a vector register, since the
size of its type is known only at run time. These commands name such a variable and go on.
"""

import re
from collections.abc import Iterator
from typing import Any

import gdb  # type: ignore[import-not-found, import-untyped, unused-ignore]


def _symbols(frame: Any) -> Iterator[Any]:
    block = frame.block()
    while block is not None:
        yield from block
        block = None if block.function else block.superblock


def _shown(symbol: Any, frame: Any) -> str:
    if symbol.type.dynamic and symbol.type.name:
        return f"<{symbol.type.name}: see `info registers vector`>"
    try:
        return str(symbol.value(frame))
    except gdb.error as error:
        return f"<error: {error}>"


class _Variables(gdb.Command):  # type: ignore[misc]
    """Print the frame's variables. Usage: info locals|args [-q] [-t TYPEREGEXP] [NAMEREGEXP]"""

    def __init__(self, name: str, *, of_arguments: bool) -> None:
        super().__init__(name, gdb.COMMAND_STACK)
        self._of_arguments = of_arguments

    def _lists(self, symbol: Any) -> bool:
        is_local = symbol.is_variable or symbol.is_constant
        return bool(symbol.is_argument if self._of_arguments else is_local)

    def invoke(self, argument: str, _from_terminal: bool) -> None:
        words = [word for word in gdb.string_to_argv(argument) if word not in ("-q", "--")]
        types, names = ("".join(words[1:2]), words[2:]) if words[:1] == ["-t"] else ("", words)
        frame = gdb.selected_frame()
        try:
            symbols = [symbol for symbol in _symbols(frame) if self._lists(symbol)]
        except RuntimeError as error:  # the frame has no debug information
            raise gdb.GdbError(str(error)) from error
        for symbol in symbols:
            if re.search(" ".join(names), symbol.name) and re.search(types, str(symbol.type)):
                print(f"{symbol.name} = {_shown(symbol, frame)}")


_Variables("info locals", of_arguments=False)
_Variables("info args", of_arguments=True)
