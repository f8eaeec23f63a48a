"""The C and the CMake that a functions file stands for."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property

from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.file import FunctionsFile, Symbol, type_name
from crosslane.config.functions.signature import Function
from crosslane.subjects.declared.sources import ASSEMBLY, CPP, HEADERS, Sources
from crosslane.support.paths import native_dir

PREFIX = "crosslane-"  # of the generated files that lie among the sources
POINTER = "xl_prototype_"
NO_TARGET = "the project has no such target"
_CONVERTER = """\
// Converts as C would: to any pointer, and to an enum.
template <class From> struct xl_any {
    From value;
    template <class To> operator To() const { return (To)value; }
};
template <class From> static xl_any<From> xl_give(From value) { return {value}; }
"""
_AS_DOUBLE = """\
static inline double xl_double(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
"""


def prelude(*, is_cpp: bool) -> str:
    return "#include <stdint.h>\n#include <string.h>\n" + _CONVERTER * is_cpp


def call_statements(
    function: Function, callee: str, scalar: Callable[[Argument], str], *, is_cpp: bool
) -> Iterator[str]:
    """`tensors` is an array of the data of a call's tensors."""
    first_output = len(function.inputs) + 1
    slots = {one.name: at for at, one in enumerate(function.inputs)}
    slots |= {one.name: at for at, one in enumerate(function.outputs, first_output)}

    def given(one: Argument) -> str:
        if one.role is Role.CONSTANT:
            return one.name
        value = f"tensors[{slots[one.name]}]" if one.is_buffer else scalar(one)
        return f"xl_give({value})" if is_cpp else value

    call, result = f"{callee}({', '.join(map(given, function.parsed))})", function.result
    if not result.is_compared:
        yield f"{call};"
        return
    yield f"{'auto' if is_cpp else '__auto_type'} returned = {call};"
    kept = "returned"
    if result.kind != "value":
        words = {"size": "returned", "bool": "!!returned"}
        words["sign"] = "((int64_t)returned > 0) - ((int64_t)returned < 0)"
        if buffer := function.buffers.get(result.buffer):
            distance = f"(intptr_t)returned - (intptr_t)tensors[{slots[buffer.name]}]"
            words["offset"] = f"returned ? ({distance}) / {buffer.element.bytes} : INT64_MIN"
        yield f"int64_t {(kept := 'word')} = {words[result.kind]};"
    yield f"memcpy(tensors[{first_output + len(function.outputs)}], &{kept}, sizeof {kept});"


def _guarded(needs: Collection[str], lines: Iterable[str]) -> list[str]:
    condition = " && ".join(f"defined(XL_HAS_{need})" for need in sorted(needs))
    return [f"#if {condition}", *lines, "#endif"] if needs else list(lines)


def _quoted(words: Iterable[str]) -> str:
    """For CMake. None of them has a $, a ; or a backslash."""
    return " ".join('"{}"'.format(word.replace('"', '\\"')) for word in words)


@dataclass(frozen=True, eq=False)
class Generator:
    file: FunctionsFile
    sources: Sources

    @cached_property
    def _compiled(self) -> list[str]:
        return [self.sources.places[one] for part in self.file.parts for one in part.sources]

    @cached_property
    def is_cpp(self) -> bool:
        """Whether the units that include the headers are."""
        headers = [self.sources.places[one] for part in self.file.parts for one in part.headers]
        code = self._compiled or [name for name in self.sources.files if not name.endswith(HEADERS)]
        kinds = {name.endswith(CPP) for name in code if name.endswith((".c", *CPP))}
        is_cpp = kinds == {True} or any(name.endswith(CPP) for name in headers)
        is_cpp |= any("::" in one.reference.name for one in self.file.functions)
        return self.file.language == "c++" if self.file.language else is_cpp

    @property
    def extension(self) -> str:
        return "cpp" if self.is_cpp else "c"

    @cached_property
    def words(self) -> dict[bool, set[str]]:
        """Those in the headers (True), and those in the other files."""
        named = {self.sources.places[one] for part in self.file.parts for one in part.headers}
        words: dict[bool, set[str]] = {True: set(), False: set()}
        for name, content in self.sources.files.items():
            found = re.findall(r"\w+", content.decode("latin-1"))
            words[name.endswith(HEADERS) or name in named].update(found)
        return words

    def includes(self, has: Collection[str] | None = None) -> list[str]:
        """For a target that `has` these needs, or else for all."""
        return [
            line
            for part in self.file.parts
            if part.headers and (has is None or part.needs.issubset(has))
            for line in _guarded(
                part.needs if has is None else (),
                (f'#include "{self.sources.places[header]}"' for header in part.headers),
            )
        ]

    def declaration(self, symbol: str, reference: str) -> list[str]:
        """A variant that no header mentions, as is usual in assembly, is like its reference."""
        if "::" in symbol or symbol in self.words[True] or symbol not in self.words[False]:
            return []
        linkage = ' "C"' * self.is_cpp
        return [f"extern{linkage} __typeof__({reference}) {symbol};"]

    @cached_property
    def symbols(self) -> list[tuple[Symbol, Function | None]]:
        """A reference needs nothing of its own, and is there wherever a variant is."""
        found: list[tuple[Symbol, Function | None]] = [
            (symbol, one.function)
            for one in self.file.functions
            for symbol in (one.reference, *one.variants)
        ]
        return [*found, *([(self.file.setup, None)] if self.file.setup else [])]

    def prototypes(self) -> str:
        """Each pointer has the line of its index, so that an error names its symbol."""
        lines = self.includes()
        for index, (symbol, function) in enumerate(self.symbols, 1):
            own = self.declaration(symbol.name, function.reference) if function else []
            pointer = f"__typeof__(&{symbol.name}) {POINTER}{index};"
            marker = f'#line {index} "{POINTER}"'
            lines += _guarded(symbol.needs, [marker, " ".join([*own, pointer])])
        return "\n".join([*lines, ""])

    def calls(self) -> str:
        lines = [*self.includes(), prelude(is_cpp=self.is_cpp), _AS_DOUBLE]
        lines.append((native_dir() / "runner/functions/declared.h").read_text("utf-8"))
        rows = []
        for number, one in enumerate(self.file.functions):
            function, reference = one.function, one.reference.name
            lines += self._caller(f"xl_call_{number}", reference, function)
            for index, variant in enumerate(one.variants):
                name = f"xl_call_{number}_{index}"
                own = self.declaration(variant.name, reference)
                lines += _guarded(
                    variant.needs, [*own, *self._caller(name, variant.name, function)]
                )
                kind = type_name(variant.name)
                said = json.dumps(json.dumps([kind, asdict(function)]))
                pairs = (variant.name, name), (reference, f"xl_call_{number}")
                callees = ", ".join(f"{{(void *)&{symbol}, {call}}}" for symbol, call in pairs)
                rows += _guarded(
                    variant.needs, [f'{{"{function.entry(kind)}", {callees}, {said}}},']
                )
        setup = f"{self.file.setup.name}();" if self.file.setup else ""
        table = ["const xl_variant xl_variants[] = {", *rows, "{0}};"]
        return "\n".join([*lines, *table, f"void xl_set_up(void) {{ {setup} }}", ""])

    def _caller(self, name: str, symbol: str, function: Function) -> list[str]:
        def scalar(one: Argument) -> str:
            word = f"((uint64_t *)tensors[{len(function.inputs)}])[{function.scalars.index(one)}]"
            return f"xl_double({word})" if one.element.is_float else word

        statements = call_statements(
            function, f"((__typeof__(&{symbol}))entry)", scalar, is_cpp=self.is_cpp
        )
        head = f"static inline void {name}(void *entry, void *const *tensors) {{"
        return [head, *(f"    {line}" for line in statements), "}"]

    def cmake(self) -> str:
        """It makes the target `functions`, given SOURCES, NEEDS and FLAGS."""
        places, project = self.sources.places, self.file.project
        lines = [f"set(EXTENSION {self.extension})", 'set(CMAKE_ASM_FLAGS "${CMAKE_C_FLAGS}")']
        if project or self.is_cpp or any(one.endswith(CPP) for one in self._compiled):
            lines.append("enable_language(CXX)")
        lines += ["enable_language(ASM)"] * any(one.endswith(ASSEMBLY) for one in self._compiled)
        lines += [
            "add_library(functions INTERFACE)",
            "target_link_libraries(functions INTERFACE m)",
            'list(TRANSFORM NEEDS PREPEND "-DXL_HAS_" OUTPUT_VARIABLE has)',
            "add_compile_options(${FLAGS} ${has})",
        ]
        for part in self.file.parts:
            sources = _quoted(f"${{SOURCES}}/{places[one]}" for one in part.sources)
            folders = _quoted(f"${{SOURCES}}/{places[one]}" for one in part.include_dirs)
            options = _quoted([*part.flags, *(f"-D{one}" for one in part.defines)])
            own = _quoted(part.source_flags)
            commands = {
                f"target_sources(functions INTERFACE {sources})": sources,
                f"set_property(SOURCE {sources} APPEND PROPERTY COMPILE_OPTIONS {own})": own,
                f"target_include_directories(functions INTERFACE {folders})": folders,
                f"add_compile_options({options})": options,
            }
            body = [command for command, words in commands.items() if words]
            condition = " AND ".join(f'"{need}" IN_LIST NEEDS' for need in sorted(part.needs))
            is_guarded = part.needs and body
            lines += (
                [f"if({condition})", *(f"  {one}" for one in body), "endif()"]
                if is_guarded
                else body
            )
        lines.append("add_compile_options(-g)")  # which tells the subject's code from libc's
        if project:
            lines += _project(places[project.path], project.target.text(), project.options)
        return "\n".join([*lines, ""])


def _project(path: str, target: str, options: Mapping[str, str]) -> Iterator[str]:
    for name, value in {"BUILD_SHARED_LIBS": "OFF", "BUILD_TESTING": "OFF", **options}.items():
        yield f'set({name} {_quoted([value])} CACHE STRING "" FORCE)'
    yield f'get_filename_component(XL_PROJECT "${{SOURCES}}/{path}" ABSOLUTE)'
    yield "macro(xl_be_top_level) # many projects take CMAKE_SOURCE_DIR for their own folder"
    yield '  set(CMAKE_SOURCE_DIR "${XL_PROJECT}")'
    yield "endmacro()"
    yield "variable_watch(CMAKE_SOURCE_DIR xl_be_top_level)"
    yield 'add_subdirectory("${XL_PROJECT}" project EXCLUDE_FROM_ALL)'
    yield f"if(NOT TARGET {target})"
    yield f'  message(FATAL_ERROR "{NO_TARGET}")'
    yield "endif()"
    yield f"target_link_libraries(functions INTERFACE {target})"
