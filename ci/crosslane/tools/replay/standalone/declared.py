"""The call of a declared function in repro.c, and the check of its outputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crosslane.config.functions.arguments import Argument
from crosslane.config.functions.elements import ELEMENTS, Element
from crosslane.ops.call import Call, Ending
from crosslane.ops.declared.calls import function_of, given_of, scalars_of, sizes_of
from crosslane.ops.declared.outputs import bounds, buffer_at, counted_outputs, padding_mask
from crosslane.ops.declared.presets import first_contents
from crosslane.subjects.declared.call_text import FIRST_PLACE, prelude
from crosslane.subjects.declared.cmake import library_cmake
from crosslane.subjects.declared.generated import Generator
from crosslane.tools.replay.attempt import Attempt
from crosslane.tools.replay.standalone import arrays
from crosslane.tools.replay.standalone.c_text import definitions
from crosslane.tools.replay.standalone.excerpt import Excerpt

_HEAD = "void call_with(void **tensors, void *allocate(const char *, size_t, size_t, int))"
PROTOTYPE = f"{_HEAD}; // in C++, among the commands above"
_ALLOCATOR = """\
static void *zeros(const char *name, size_t size, size_t alignment, int is_input) {
    return memset(xl_scratch(NULL, name, size, alignment, NULL), 0, size);
}
"""
_TYPES = "xl_tensor_spec", "xl_buffer", "xl_tensor", "xl_call"
_AS_DOUBLE = {
    "f16": "from_half(((uint16_t *)data)[i])",
    "bf16": "from_brain_float(((uint16_t *)data)[i])",
    "f32": "((float *)data)[i]",
    "f64": "((double *)data)[i]",
}


@dataclass(frozen=True)
class OutputCheck:
    """For the template, of one output."""

    name: str
    array: str  # the start of the names of its arrays
    count: int
    element: Element
    read: str  # C for number i of `data`
    is_loose: bool  # it is compared as a double, with a bound


def _c_type(element: Element) -> str:
    if element.is_float:
        return {2: "uint16_t", 4: "float", 8: "double"}[element.bytes]
    return f"{'u' if not element.least else ''}int{8 * element.bytes}_t"


def caller(generator: Generator, tried: Attempt, needs: list[str]) -> str:
    """In the language of the headers."""
    call = tried.call
    function, values = function_of(call), scalars_of(call)
    (declared,) = (one for one in generator.file.functions if one.function == function)
    own = next(one for one in declared.variants if one.kind == call.type)
    symbol = declared.reference if tried.is_portable else own

    def scalar(one: Argument) -> str:
        number = np.array(values[one.name], "f8" if one.element.is_float else None)[()]
        return arrays.literal(number)

    setup = [f"{generator.file.setup.name}();"] if generator.file.setup else []
    text, pointer, table = generator.call_text(function, scalar), generator.pointer(symbol), []
    if symbol.group and symbol.side and symbol.is_in_table:
        table = generator.table(symbol.group)
        setup += generator.filling(symbol.group, symbol.side, needs)
    body = [
        *setup,
        *text.preparation(),
        f"__typeof__({pointer}) volatile function = {pointer}; // so that it is not inlined",
        *text.call("function", symbol.takes),
        *text.conclusion(),
    ]
    linkage = 'extern "C" ' if generator.is_cpp else ""
    helpers = f"#include <math.h>\n{prelude(is_cpp=True)}" if generator.is_cpp else ""
    return "\n".join(
        [
            *generator.includes(generator.own_headers(declared), needs),
            *generator.declaration(symbol, function.reference),
            *table,
            helpers,
            f"{linkage}{_HEAD} {{",
            *(f"    {line}" for line in body),
            "}",
        ]
    )


def excerpt(call: Call, caller_or_prototype: str) -> Excerpt:
    offers = definitions(Path(__file__).with_name("offers.h").read_text("utf-8"))
    types = "\n\n".join(one.text for one in offers if one.names.intersection(_TYPES))
    names = [tensor.name for tensor in call.tensors]
    copies = (
        f"    memcpy(tensors[{at}], tensors[{names.index(name)}], call->inputs[{at}]->buffer.size);"
        for at, name in enumerate(names)
        if names.index(name) < at
    )
    function = function_of(call)
    is_flat = function.parsed == function.declared
    lines = [f"{caller_or_prototype}\n"]
    if not is_flat:
        lines.append(_ALLOCATOR)
    lines += [
        "static void call_function(xl_call *call) {",
        f"    void *tensors[{len(names) if is_flat else FIRST_PLACE + len(function.declared)}];",
        f"    for (int i = 0; i < {len(names)}; i++)",
        "        tensors[i] = call->inputs[i]->buffer.data;",
        *copies,
        f"    call_with(tensors, {'NULL' if is_flat else 'zeros'});",
        "}",
    ]
    return Excerpt([], types, "\n".join(lines), "call_function")


def input_arrays(call: Call, names: list[str]) -> Iterator[str]:
    """The scalars stand in the call itself."""
    buffers = given_of(call).buffers
    for one, name in zip(function_of(call).inputs, names, strict=False):
        raw = buffers[one.name]
        is_bits = one.element.is_float and (one.element.bytes == 2 or bool(np.isnan(raw).any()))
        element = ELEMENTS[f"u{8 * one.element.bytes}"] if is_bits else one.element
        values = raw.view(f"<u{element.bytes}") if is_bits else raw
        remark = f"// {one.element.name}, as bits\n" if is_bits else ""
        yield remark + arrays.array(_c_type(element), name, values)


def preset_names(call: Call) -> dict[str, str]:
    """The arrays that its outputs start as."""
    outputs = zip(function_of(call).outputs, call.outputs, strict=False)
    fresh = (output for one, output in outputs if not one.is_read and output.elements)
    return {output.name: arrays.identifier(output, "before") for output in fresh}


def preset_arrays(tried: Attempt) -> Iterator[str]:
    """The variant must write what the reference writes, and leave the rest as it is here."""
    call, names = tried.call, preset_names(tried.call)
    for output, content in zip(
        call.outputs, call.split(tried.reply.preset or first_contents(call)), strict=True
    ):
        if output.name in names:
            bits = ELEMENTS[f"u{8 * ELEMENTS[output.type].bytes}"]
            values = np.frombuffer(content, f"<u{bits.bytes}")
            yield arrays.array(_c_type(bits), names[output.name], values)


def comparisons(tried: Attempt) -> Iterator[tuple[OutputCheck, list[str]]]:
    """With their arrays. Nothing knows what a reference that fails should give."""
    call, reference = tried.call, tried.reference
    if not reference or reference.ending is not Ending.DONE:
        return
    for index, right in enumerate(counted_outputs(call, reference.output)):
        output = call.outputs[index]
        element, start = ELEMENTS[output.type], arrays.identifier(output, "")
        allowed = bounds(call, index, right)
        is_loose = element.is_float or bool(allowed.any())
        kind = "double" if is_loose else _c_type(element)
        data = [arrays.array(kind, f"{start}expected", right.astype(float) if is_loose else right)]
        if is_loose:
            data.append(arrays.array(kind, f"{start}bound", allowed))
        read = _AS_DOUBLE.get(element.name, f"(({_c_type(element)} *)data)[i]")
        if (one := buffer_at(call, index)) and one.pad_length(sizes_of(call)):
            mask = padding_mask(one, sizes_of(call)).astype(np.uint8)
            data.append(arrays.array("uint8_t", f"{start}is_padding", mask))
            read = f"({start}is_padding[i] ? 0 : {read})"
        if right.size:
            found = OutputCheck(output.name, start, right.size, element, read, is_loose)
            yield found, data


def subject_lines(generator: Generator, caller: str) -> list[str]:
    """Of the CMake project. The archive leaves out the sources that this call does not need."""
    in_cpp = [f"file(WRITE call.cpp [==[\n{caller}\n]==])"] if generator.is_cpp else []
    copies = (
        f'file(WRITE "${{CMAKE_BINARY_DIR}}/{name}" [==[{text}]==])'
        for name, text in generator.copies()
    )
    return [
        *copies,
        *library_cmake(generator, "${CMAKE_BINARY_DIR}").splitlines(),
        *in_cpp,
        f"add_library(program STATIC ../repro.c{' call.cpp' if generator.is_cpp else ''})",
        'target_include_directories(program PRIVATE "${SOURCES}")',
        "target_link_libraries(program PRIVATE functions)",
        'file(WRITE empty.c "")',
        "add_executable(repro empty.c)",
        "target_link_libraries(repro PRIVATE program)",
    ]
