"""Writes the variants out: as a library with a functions file, and as programs that prove them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import yaml

from survey import assembly
from survey.crossed import crossed_variants, more_sizes
from survey.records import Kernel, Variant
from survey.slips import controls, slips

HERE = Path(__file__).parent
C_TYPES = {"f32": "float", "size": "size_t", "": "void"}
C_TYPES |= {f"u{bits}": f"uint{bits}_t" for bits in (8, 16, 32, 64)}
ARGUMENT = re.compile(r"(?:(in|out|inout) )?(\w+) (\w+)(?:\[(.*)\])?")


@dataclass(frozen=True)
class Target:
    name: str
    need: str
    in_assembly: Callable[[Random], Iterator[Variant]]
    jump: str
    syntax: str = "{}"


TARGETS = [
    Target("x86-avx2", "avx2", assembly.x86, "jmp", ".intel_syntax noprefix\n{}\n.att_syntax"),
    Target("arm-i8mm", "neon", assembly.arm, "b"),
    Target("riscv-vl256", "rvv", assembly.riscv, "j"),
]


def generate(target: Target, seed: int) -> dict[str, Variant]:
    """By their symbols."""
    random = Random(f"{seed} {target.name}")
    variants = [*crossed_variants(random), *slips(), *controls(), *target.in_assembly(random)]
    variants += more_sizes(random)
    return {f"{one.kernel.name}_{i:03}_{target.need}": one for i, one in enumerate(variants)}


def _parameters(kernel: Kernel) -> Iterator[tuple[str, str, str, str]]:
    """The direction, C type, name and length of each."""
    for argument in kernel.arguments:
        direction, kind, name, length = ARGUMENT.match(argument).groups("")
        yield direction, kernel.size_type if kind == "size" else C_TYPES[kind], name, length


def _prototype(symbol: str, kernel: Kernel) -> str:
    parameters = [
        f"{'const ' if direction == 'in' else ''}{kind} {'*' if direction else ''}{name}"
        for direction, kind, name, _ in _parameters(kernel)
    ]
    return f"{C_TYPES[kernel.returns]} {symbol}({', '.join(parameters)})"


def _in_c(symbol: str, kernel: Kernel, body: str) -> str:
    return f"{_prototype(symbol, kernel)} {{{body}\n}}\n"


def _in_assembly(target: Target, symbol: str, body: str) -> str:
    text = (
        f".pushsection .text\n.p2align 4\n.globl {symbol}\n.type {symbol}, %function\n{symbol}:\n"
    )
    text += f"{target.syntax.format(body)}\n.size {symbol}, . - {symbol}\n.popsection"
    return (
        "__asm__(\n" + "".join(f'    "{line.strip()}\\n"\n' for line in text.splitlines()) + ");\n"
    )


def _definition(target: Target, symbol: str, kernel: Kernel, body: str) -> str:
    if kernel.is_assembly:
        return f"{_prototype(symbol, kernel)};\n{_in_assembly(target, symbol, body)}"
    return _in_c(symbol, kernel, body)


def _source(target: Target, variants: dict[str, Variant]) -> str:
    definitions = [_definition(target, s, one.kernel, one.body) for s, one in variants.items()]
    return "\n".join([(HERE / "lanes.h").read_text(), *definitions])


def _kernels(variants: dict[str, Variant]) -> list[Kernel]:
    return list({one.kernel.name: one.kernel for one in variants.values()}.values())


def _references(variants: dict[str, Variant]) -> str:
    return "\n".join(_in_c(f"{one.name}_c", one, one.reference) for one in _kernels(variants))


def write_library(folder: Path, target: Target, variants: dict[str, Variant]) -> Path:
    """Each variant is a function of its own, so that none gains from the cases of another."""
    functions = {}
    for symbol, one in variants.items():
        functions[symbol.removesuffix(f"_{target.need}")] = {
            "reference": f"{one.kernel.name}_c",
            "variants": [{"symbol": symbol, "needs": [target.need]}],
            "arguments": [text.replace("LIMIT", str(one.limit)) for text in one.kernel.arguments],
            **({"returns": one.kernel.returns} if one.kernel.returns else {}),
        }
    prototypes = [f"{_prototype(f'{one.name}_c', one)};\n" for one in _kernels(variants)]
    prototypes += [f"{_prototype(symbol, one.kernel)};\n" for symbol, one in variants.items()]
    sources = ["references.c", {"path": "variants.c", "needs": [target.need]}]
    declared = {"version": 1, "include_dirs": ["."], "headers": ["survey.h"], "sources": sources}
    files = {
        "survey.h": "#include <stddef.h>\n#include <stdint.h>\n" + "".join(prototypes),
        "references.c": '#include "survey.h"\n' + _references(variants),
        "variants.c": _source(target, variants),
        "functions.yaml": yaml.safe_dump({**declared, "functions": functions}, sort_keys=False),
    }
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder / "functions.yaml"


def _trial(symbol: str, variant: Variant) -> str:
    """C that calls a function on the variant's input, and returns a digest of all that it did."""
    kernel, proof = variant.kernel, variant.proof
    parameters = list(_parameters(kernel))
    lines = [
        f"{kind} {name} = {proof.values[name]};" for way, kind, name, _ in parameters if not way
    ]
    if "n" in proof.values and any(name == "n" for _, _, name, _ in parameters):
        lines.append(f"if (n > {variant.limit}) raise(SIGILL);")
    digests = []
    for i, (_, kind, name, length) in enumerate(one for one in parameters if one[0]):
        size, slack = f"({length}) * sizeof *{name}", proof.slack.get(name, 0)
        lines.append(f"{kind} *{name} = place({i}, {size}, {slack}, {proof.at_start:d});")
        if kind == "float":
            lines.append(f"make_fractions({name}, {size});")
        digests.append(f"hash = digest(hash, {i}, {name}, {size});")
    call = f"((__typeof__({symbol}) *)function)({', '.join(one[2] for one in parameters)})"
    # RISC-V's compilers take a u32 in a register to be sign-extended already.
    widened = {"": f"({call}, 0)", "f32": f"{call} * 0x1p40", "u32": f"(int32_t){call}"}
    lines += [proof.plant, f"uint64_t hash = {widened.get(kernel.returns, call)};", *digests]
    return "\n    ".join(
        [f"static uint64_t try_{symbol}(void *function) {{", *lines, "return hash;\n}"]
    )


def write_proofs(path: Path, target: Target, variants: dict[str, Variant]) -> Path:
    """A program that prints each symbol with `right` or `wrong`.

    It prints `bad-input` unless the kernel without the fault is right on that input.
    """
    parts = [_source(target, variants), _references(variants), (HERE / "proof.h").read_text()]
    parts += [_definition(target, f"{one.name}_right", one, one.body) for one in _kernels(variants)]
    calls = []
    for symbol, one in variants.items():
        pair = [f"{one.kernel.name}_right", symbol]
        if one.proof.caller:
            for i, callee in enumerate(pair):
                pair[i], body = f"call_{i}_{symbol}", f"{one.proof.caller}; {target.jump} {callee}"
                parts.append(_definition(target, pair[i], one.kernel, body))
        parts.append(_trial(symbol, one))
        calls.append(f'prove("{symbol}", try_{symbol}, {one.kernel.name}_c, {", ".join(pair)});')
    parts.append("\n    ".join(["int main(void) {", "prepare();", *calls, "return 0;\n}\n"]))
    path.write_text("\n".join(parts))
    return path
