"""The SIMD functions that a target's cases execute, and a seeded sample of their mutants."""

import fnmatch
import random
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

from more_itertools import map_reduce
from tree_sitter import Node

from crosslane.subjects import Subject
from crosslane.support.c_syntax import walk
from crosslane.tools.mutation.builder import MutantBuilder
from crosslane.tools.mutation.mutant import Mutant, MutationKind
from crosslane.tools.mutation.operators import mutants_of
from crosslane.tools.mutation.survey import ISA_FOLDER, CaseReach, KernelCases
from crosslane.tools.mutation.syntax import callee, function_name, lines_of

_INTRINSIC = re.compile(
    r"_mm\d*_\w+|__riscv_\w+|s?v\w+_[suf](8|16|32|64)\w*|GGML_\w+_VEC_\w+"
    r"|vec_(xl|xst|madd|splats|perm)|__builtin_mma_\w+|__la?sx_\w+"
)


@dataclass(frozen=True)
class Candidate:
    mutant: Mutant
    function: str
    function_lines: range


@dataclass(frozen=True)
class Scope:
    """Which mutants a user asks for. Nothing given means all."""

    kinds: Collection[MutationKind] = ()
    files: Sequence[str] = ()
    lines: Mapping[str, Collection[int]] | None = None  # by file; they need not be SIMD code

    def has_file(self, file: str) -> bool:
        if self.lines is not None:
            return file in self.lines
        return not self.files or any(
            fnmatch.fnmatchcase(f"/{file}", f"*/{pattern}") for pattern in self.files
        )

    def has_function(self, file: str, function: Node, kernels: Collection[str]) -> bool:
        if self.lines is None:
            return _is_simd(file, function) or function_name(function) in kernels
        return any(line in self.lines[file] for line in lines_of(function))

    def has_mutant(self, mutant: Mutant, source: bytes) -> bool:
        is_inside = self.lines is None or mutant.line_in(source) in self.lines[mutant.file]
        return is_inside and (not self.kinds or mutant.kind in self.kinds)


def executes(group: KernelCases, file: str, lines: range) -> bool:
    return any(line in lines for line in group["lines"].get(file, ()))


def candidates(
    subject: Subject, builder: MutantBuilder, survey: CaseReach, scope: Scope, vlen: int
) -> list[Candidate]:
    """A line that never runs is mutated too, if its function does."""
    found: dict[Mutant, Candidate] = {}
    parsed, kernels = set(), subject.kernel_functions()
    for unit in sorted({unit for group in survey["groups"] for unit in group["units"]}):
        compilation = builder.compilation(unit)
        for file in filter(scope.has_file, compilation.lines):
            groups = [group for group in survey["groups"] if file in group["lines"]]
            if not groups or (variant := (file, frozenset(compilation.lines[file]))) in parsed:
                continue
            parsed.add(variant)
            for function in compilation.functions(file, subject.files[file]):
                lines = lines_of(function)
                is_run = any(executes(one, file, lines) for one in groups)
                if not (is_run and scope.has_function(file, function, kernels)):
                    continue
                name = function_name(function)
                for mutant in mutants_of(
                    file, function, compilation, vlen=vlen, same_bits=subject.same_bits
                ):
                    found[mutant] = Candidate(mutant, name, lines)
    return [found[one] for one in sorted(found) if scope.has_mutant(one, subject.files[one.file])]


def _is_simd(file: str, function: Node) -> bool:
    return bool(ISA_FOLDER.search(file)) or any(
        _INTRINSIC.fullmatch(callee(node)) for node in walk(function)
    )


def shuffled(population: Sequence[Candidate], seed: str) -> Iterator[Candidate]:
    """Every site is equally likely, however many ways it can be wrong. No mutant comes twice."""
    site = attrgetter("mutant.file", "mutant.start", "mutant.end", "mutant.kind")
    sites = list(map_reduce(population, site).values())
    rng = random.Random(seed)
    waiting = rng.sample(sites, len(sites))
    while waiting:
        yield from (ways.pop(rng.randrange(len(ways))) for ways in waiting)
        waiting = [ways for ways in waiting if ways]
