"""The C that turns the flat tensors of a call into a function's arguments, and calls it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from crosslane.config.functions.arguments import Argument
from crosslane.config.functions.kinds.buffer import buffer_named
from crosslane.config.functions.kinds.record import DeclaredArgument, Siblings
from crosslane.config.functions.signature import MAX_BUFFERS, Function
from crosslane.config.functions.statements import parse_statement

_CONVERTERS = """\
// These convert as C would: to any pointer and to an enum, and from the parts of a complex number.
template <class From> struct xl_any {
    From value;
    template <class To> operator To() const { return (To)value; }
};
template <class From> static xl_any<From> xl_give(From value) { return {value}; }
struct xl_parts {
    void *parts;
    template <class To> operator To() const { return *(To *)parts; }
};
"""
FIRST_PLACE = MAX_BUFFERS + 2  # in `tensors`, of the pointers that the preparation works out


def prelude(*, is_cpp: bool) -> str:
    return "#include <stdint.h>\n#include <string.h>\n" + (_CONVERTERS if is_cpp else "")


def statement_text(text: str, value: Callable[[str], str] = str) -> str:
    statement = parse_statement(text)
    values = ", ".join(map(value, statement.values))
    return f"{statement.name}({values});" if statement.is_call else f"{statement.name} = {values};"


@dataclass(frozen=True)
class CallText:
    """The `Caller` that each kind of argument writes its own part with.

    Its statements use `tensors`, and `allocate` as native/runner/functions/declared.h has it.
    """

    function: Function
    word: Callable[[Argument], str]  # the value of a scalar or a size
    is_cpp: bool
    tags: Collection[str]  # the types that C names after `struct`

    @property
    def declared(self) -> Siblings:
        return self.function.declared

    @cached_property
    def _slots(self) -> dict[str, int]:
        inputs, outputs = self.function.inputs, self.function.outputs
        slots = {one.name: at for at, one in enumerate(inputs)}
        return slots | {one.name: at for at, one in enumerate(outputs, len(inputs) + 1)}

    def number(self, name: str) -> str:
        return self.word(next(one for one in self.function.scalars if one.name == name))

    def start(self, name: str) -> str:
        return f"tensors[{self._slots[name]}]"

    def place(self, one: DeclaredArgument) -> str:
        return f"tensors[{FIRST_PLACE + self.declared.index(one)}]"

    def value(self, name: str) -> str:
        named = {one.name: one for one in self.declared}
        return named[name].value(self) if name in named else name

    def converted(self, value: str) -> str:
        return f"xl_give({value})" if self.is_cpp else value

    def type_named(self, name: str) -> str:
        return f"struct {name}" if name in self.tags else name

    def preparation(self) -> Iterator[str]:
        for one in self.declared:
            yield from one.placing(self)
        for one in self.declared:
            yield from one.moving(self)
        for one in self.declared:
            yield from one.filling(self)
        yield from (statement_text(text, self.value) for text in self.function.before)

    def call(self, callee: str, takes: Sequence[str] | None = None) -> Iterator[str]:
        function, result = self.function, self.function.result
        names = [one.name for one in function.parameters] if takes is None else takes
        call = f"{callee}({', '.join(map(self.value, names))})"
        if not result.is_compared:
            yield f"{call};"
            return
        yield f"{'auto' if self.is_cpp else '__auto_type'} returned = {call};"
        kept = "returned"
        if result.kind != "value":
            kept = "word"
            yield f"int64_t word = {self._result_as_word()};"
        slot = len(function.inputs) + 1 + len(function.outputs)
        yield f"memcpy(tensors[{slot}], &{kept}, sizeof {kept});"

    def _result_as_word(self) -> str:
        result = self.function.result
        if buffer := buffer_named(result.buffer, self.declared):
            distance = f"(intptr_t)returned - (intptr_t){buffer.pointer(self)}"
            return f"returned ? ({distance}) / {buffer.element.bytes * buffer.parts} : INT64_MIN"
        sign = "((int64_t)returned > 0) - ((int64_t)returned < 0)"
        return {"size": "returned", "bool": "!!returned", "sign": sign}[result.kind]

    def conclusion(self) -> Iterator[str]:
        for one in self.declared:
            yield from one.collecting(self)
        yield from (statement_text(text, self.value) for text in self.function.after)
