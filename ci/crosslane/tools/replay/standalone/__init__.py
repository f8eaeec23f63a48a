"""repro.c and README.md: the part of a bundle that needs no crosslane."""

import functools
import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import jinja2
import numpy as np

from crosslane.arch import GENERIC
from crosslane.audit.run import Ready
from crosslane.guest.session import SECONDS_PER_UNIT_OF_WORK
from crosslane.ops.call import Ending
from crosslane.ops.oracle.expectation import Expectation, LegalBytes, Numbers, each_of
from crosslane.ops.registry import expect, op_of, work_of
from crosslane.subjects import Subject
from crosslane.subjects.kinds.functions import Functions
from crosslane.support.vocabulary import Symptom
from crosslane.tools.replay.attempt import Attempt
from crosslane.tools.replay.standalone import arrays, declared
from crosslane.tools.replay.standalone.commands import adapter_lines, commands
from crosslane.tools.replay.standalone.excerpt import RUNNER, Adapter, Excerpt

PROGRAM, README = "repro.c", "README.md"
_HEADERS = (
    *("err", "malloc", "math", "signal", "stdbool", "stdint", "stdio", "stdlib", "string"),
    *("sys/mman", "sys/resource", "unistd"),
)
_OVERRUNS = Symptom.BAD_READ, Symptom.BAD_WRITE
_BASE_SECONDS = 4  # of CPU time for each thread, with the program's start
_TRIES_WITH_THREADS, _TRIES_SIDE_BY_SIDE = 20, 300
_CAVEATS: dict[Symptom | None, str] = {
    Symptom.CLOBBERED: "A caller that saves the register hides the fault from this program.",
    Symptom.FLOAT_MODE: "It sees only the rounding mode and flushing, on the calling thread.",
    Symptom.BROKEN_ABI: "It checks only the outputs, so it may pass. `crosslane repro` shows it.",
    Symptom.RACE: "Its threads run freely, so it may pass. `crosslane repro` fixes their order.",
    Symptom.STATIC_WRITE: "It calls on two threads, and sees the fault if that spoils an output.",
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    trim_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)


@dataclass(frozen=True)
class _Register:
    name: str
    type: str
    constraint: str


@dataclass
class _Parts:
    """What depends on the kind of call."""

    marker: str  # a file by which the folder of the sources is known
    project: list[str]
    excerpt: Excerpt
    portable: bool = False
    data: list[str] = field(default_factory=list)
    checks: set[str] = field(default_factory=set)
    comparisons: list[declared.OutputCheck] = field(default_factory=list)
    signed_zeros: bool = False
    groups: bool = False
    verdicts: list[str] = field(default_factory=list)


class Standalone:
    def __init__(self, subject: Subject, *, has_diff: bool = False) -> None:
        self._subject, self._has_diff = subject, has_diff

    @functools.cached_property
    def _adapter(self) -> Adapter:
        return Adapter(self._subject)

    def members(self, ready: Ready, tried: Attempt, summary: Sequence[str]) -> dict[str, bytes]:
        """`summary` has a title, and then lines that describe the finding."""
        subject, target, symptom = self._subject, ready.target, tried.outcome.symptom
        if target.ladder:  # its CPUs pretend, which takes the runner
            return {}
        caveat = _CAVEATS.get(symptom, "")
        qemu = []
        if target.is_countable:
            qemu = [target.arch.qemu, "-cpu", target.cpu_for(tried.call.guard)]
        if target.is_soft:
            caveat = f"{caveat} It has no stand-ins, so it needs {', '.join(target.stand_ins)}."
        widens = f"{RUNNER}/cpu/{target.arch.cmake_processor}_phantom.c" in subject.build_files
        if qemu and widens and symptom in _OVERRUNS:
            caveat = (
                f"Run it on a CPU with {', '.join(target.features) or target.arch}: QEMU makes "
                "some loads wider than they are, so it would blame correct code too."
            )
            qemu = []
        title, *lines = (_harmless(" ".join(line.split())) for line in summary)
        parts = self._parts(ready, tried)
        shared = {
            "title": title,
            "summary": lines,
            "caveat": textwrap.wrap(caveat, 96),
            "sources": f"the folder that has {_harmless(parts.marker)}",
            "commands": _harmless(commands(parts.project, ready.runner.options, qemu)),
            "qemu": qemu,
            "has_diff": self._has_diff,
        }
        contexts = {README: shared, PROGRAM: shared | self._program(tried, parts)}
        return {
            name: _TEMPLATES.get_template(f"{name}.jinja").render(context).encode(errors="replace")
            for name, context in contexts.items()
        }

    def _parts(self, ready: Ready, tried: Attempt) -> _Parts:
        if isinstance(self._subject, Functions):
            return _declared_parts(self._subject, ready, tried)
        subject, call, arch = self._subject, tried.call, ready.target.arch
        is_generic = subject.has_portable_tier and ready.target.tier == GENERIC
        portable = tried.is_portable or is_generic  # a CPU of the user's may have a better tier
        used = ("xl_call", "xl_select_tier") if portable else ("xl_call",)
        excerpt = self._adapter.excerpt(call.op, call.path, used, len(call.outputs))
        read = ready.runner.reads["files"]
        marker = min((name for name in read if "/include/" in name), key=len, default="")
        project = list(adapter_lines(subject, self._adapter.cmake))
        parts = _Parts(marker.partition("/")[2], project, excerpt, portable)
        for one in call.inputs:
            parts.data.append(arrays.input_array(one, arrays.placed(call, one).array, arch))
        expectations = list(_expectations(tried))
        parts.groups = any(isinstance(one, Numbers) and one.group > 1 for one in expectations)
        parts.signed_zeros = all(
            isinstance(one, Numbers) and one.has_signed_zeros for one in expectations
        )
        for index, (output, right) in enumerate(zip(call.outputs, expectations, strict=False)):
            tensor = f"t + {len(call.inputs) + index}"
            if isinstance(right, Numbers):
                parts.data += arrays.number_arrays(output, right)
                names = [arrays.identifier(output, what) for what in ("expected", "bound")]
                parts.checks.add("floats")
                if parts.groups:
                    names.append(str(right.group))
                parts.verdicts.append(f"count_wrong({tensor}, {', '.join(names)})")
            elif isinstance(right, LegalBytes):
                array, count = arrays.legal_array(call, output, right, arch)
                block = 1 if arrays.has_gaps(output) else right.block_size
                parts.data.append(array)
                parts.checks.add("bytes")
                name = arrays.identifier(output, "legal")
                parts.verdicts.append(f"count_wrong_blocks({tensor}, {name}, {count}, {block})")
        return parts

    def _program(self, tried: Attempt, parts: _Parts) -> dict[str, object]:
        call, symptom, excerpt = tried.call, tried.outcome.symptom, parts.excerpt
        tensors = [arrays.placed(call, tensor) for tensor in call.tensors]
        if call.declared:  # its scalars stand in the call itself
            tensors[len(call.inputs) - 1] = replace(tensors[len(call.inputs) - 1], array="")
            for name, array in declared.preset_names(call).items():
                at = max(at for at, tensor in enumerate(call.tensors) if tensor.name == name)
                tensors[at] = replace(tensors[at], array=array)
        is_shared = symptom is Symptom.STATIC_WRITE
        headers = {*excerpt.headers, *(f"<{name}.h>" for name in _HEADERS)}
        tries = _TRIES_WITH_THREADS if call.threads > 1 else 1
        if is_shared:
            headers.add("<pthread.h>")
            tries = _TRIES_SIDE_BY_SIDE
        verdicts = list(parts.verdicts)
        if symptom in _OVERRUNS:
            verdicts.append("count_stray_writes()")
        scratch = call.slack.keys() - {tensor.name for tensor in call.tensors}
        seconds_of_a_try = SECONDS_PER_UNIT_OF_WORK * work_of(call) + 0.05
        seconds = _BASE_SECONDS * call.threads + tries * seconds_of_a_try
        parameters = arrays.braces(call.parameters or [0])
        return {
            "call": call,
            "excerpt": excerpt,
            "headers": sorted(headers),
            "parameters": parameters,
            "tensors": tensors,
            "arrays": parts.data,
            "checks": parts.checks,
            "comparisons": parts.comparisons,
            "groups": parts.groups,
            "has_gaps": any(map(arrays.has_gaps, call.outputs)),
            "verdicts": verdicts,
            "at_start": call.guard == "start",
            "scratch_slack": max((call.slack[name] for name in scratch), default=0),
            "overrun": symptom in _OVERRUNS,
            "signs_count": bool(call.declared and not call.declared.tolerance),
            "same_bits": symptom is Symptom.BITS_DIFFER or parts.signed_zeros,
            "float_mode": symptom is Symptom.FLOAT_MODE,
            "register": _register(tried),
            "is_shared": is_shared,
            "portable": parts.portable,
            "tries": tries,
            "seconds": math.ceil(seconds),
        }


def _declared_parts(subject: Functions, ready: Ready, tried: Attempt) -> _Parts:
    generator, call = subject.generator, tried.call
    needs = ready.runner.options["NEEDS"].split(";")
    caller = declared.caller(generator, tried, needs)
    excerpt = declared.excerpt(call, declared.PROTOTYPE if generator.is_cpp else caller)
    header = next(
        iter(filter(generator.sources.files.__contains__, generator.sources.places.values())),
        "the library",
    )
    parts = _Parts(header, declared.subject_lines(generator, caller), excerpt)
    parts.data += declared.input_arrays(
        call, [arrays.placed(call, one).array for one in call.inputs]
    )
    parts.data += declared.preset_arrays(tried)
    places = {tensor.name: at for at, tensor in enumerate(call.tensors)}
    for comparison, data in declared.comparisons(tried):
        parts.data += data
        parts.comparisons.append(comparison)
        parts.verdicts.append(f"{comparison.array}errors(t[{places[comparison.name]}].buffer.data)")
    return parts


def _harmless(text: str) -> str:
    """For a comment in C, and a fence in Markdown."""
    return re.sub(r"(?<=\*)(?=/)|(?<=`)(?=`)", " ", text)


def _expectations(tried: Attempt) -> Iterator[Expectation]:
    call, arithmetic, outcome = tried.call, tried.reply.arithmetic, tried.outcome
    if op_of(call).converts_activations and not arithmetic.activation:
        return
    is_unprobed = tried.reply.ending is not Ending.DONE and not arithmetic.same_bits
    if is_unprobed and call.type == arithmetic.activation == "f16":
        arithmetic = replace(arithmetic, accumulator="f16")  # which the mended kernel may have
    for index, right in enumerate(each_of(expect(call, arithmetic))):
        portable = outcome.expected
        has_other_bits = outcome.symptom is Symptom.BITS_DIFFER and outcome.output == index
        if not has_other_bits or portable is None:
            yield right
        elif portable.dtype == np.uint8:
            yield LegalBytes((portable.astype(np.uint8),), 1)
        else:
            yield Numbers.exactly(portable)


def _register(tried: Attempt) -> _Register | None:
    """The first of those that the kernel changed which a compiler can spare."""
    names = tried.reply.text.split(", ") if tried.outcome.symptom is Symptom.CLOBBERED else []
    for name in names:
        if re.fullmatch(r"(d|f|fs)\d+", name):
            return _Register(name, "double", "X")
        if re.fullmatch(r"rb[xp]|(r|s|x)\d+", name) and name != "x29":
            return _Register(name, "long", "r")
    return None
