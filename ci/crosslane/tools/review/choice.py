"""Which targets and compilers a change needs, and which toolchains are worth fetching for it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from crosslane.audit.run import Job
from crosslane.config.matrix import Compiler, Matrix, Target
from crosslane.support.console import say
from crosslane.support.errors import BuildError
from crosslane.toolchain.cmake import needs_llvm
from crosslane.toolchain.engines import Engine
from crosslane.tools.lines.changed import ChangedLine, Role, changed_lines
from crosslane.tools.lines.configuration import (
    Configuration,
    Preprocessor,
    conditions_of,
    configurations,
    hiding_conditions,
)
from crosslane.tools.lines.effect import Effect, Sides, effects_on

EngineFor = Callable[[Compiler], Engine]  # fetches the compiler if it must

_COMPILERS_MACRO = re.compile(r"\b__(?!APPLE|MINGW|CYGWIN|EMSCRIPTEN|\w+BSD|ANDROID|cplusplus)\w+")


@dataclass
class Choice:
    """An effect is that of the change on one build."""

    sides: Sides
    chosen: list[Effect] = field(default_factory=list)
    asked: list[Effect] = field(default_factory=list)  # all that were preprocessed
    unfetched: list[Target] = field(default_factory=list)

    def take(
        self, effects: Sequence[Effect], only_for: Sequence[ChangedLine] | None = None
    ) -> None:
        self.asked += effects
        self.chosen += (
            effect
            for effect in effects
            if effect.is_felt
            if only_for is None or any(line.is_kept(effect) for line in only_for)
        )

    def hidden(self, effects: Sequence[Effect]) -> list[ChangedLine]:
        lines = changed_lines(self.sides.diffs, ())
        code = (line for line in lines if line.role is not Role.NO_CODE)
        return [line for line in code if not any(map(line.is_kept, effects))]

    def obstacle(self, line: ChangedLine) -> str:
        """The conditions that hide it, or else its file's path. Empty if no target can help."""
        hiding = hiding_conditions(line.source, line.line, [one.head.views for one in self.asked])
        text = " ".join(condition.text for condition in hiding) or line.source.name
        return "" if self.out_of_reach(line) else text

    def out_of_reach(self, line: ChangedLine) -> str:
        """The name of the hardware that it is for, if no target can have that."""
        conditions = conditions_of(line.source, line.line)
        known = self.sides.head.out_of_reach
        return next((one.title for one in known if one.marks(line.source.name, conditions)), "")


def choose(
    engine_for: EngineFor, matrix: Matrix, sides: Sides, job: Job, *, is_named: bool
) -> Choice:
    """All targets that keep a changed line. Another compiler runs only for what that leaves out."""
    targets, usual = job.targets, job.compiler
    choice, engine = Choice(sides), engine_for(usual)

    def ask(targets: Sequence[Target], compiler: Compiler = usual) -> list[Effect]:
        builds = configurations(sides.head, targets, compiler)
        return effects_on(engine_for(compiler), sides, builds) if builds else []

    # A user who names targets has asked for their toolchains.
    absent = [one for one in targets if not is_named and not engine.is_fetched(one.arch)]
    choice.take(ask([one for one in targets if one not in absent]))

    def is_needed(target: Target) -> bool:
        return any(re.search(target.arch.source_marks, text) for text in obstacles)

    obstacles = [choice.obstacle(line) for line in choice.hidden(choice.asked)]
    needed = list(filter(is_needed, absent))
    choice.take(ask(needed))
    choice.unfetched = [one for one in absent if one not in needed]

    if choice.hidden(choice.asked):  # so that the report can say which target would reach them
        others = [one for one in matrix.targets.values() if one not in targets]
        others = [one for one in others if sides.head.is_meant_for(one)]
        choice.asked += ask([one for one in others if engine.is_fetched(one.arch)])
    for compiler in (one for one in matrix.compilers.values() if one != usual):
        hidden = [
            one
            for one in choice.hidden(choice.asked)
            if _COMPILERS_MACRO.search(choice.obstacle(one))
        ]
        files = {line.source.name for line in hidden}
        reading = [one for one in choice.asked if one.configuration.compiler == usual]
        reading = [one for one in reading if not files.isdisjoint(one.head.views)]
        if wanted := [t for one in reading for t in one.configuration.targets if t in targets]:
            choice.take(ask(wanted, compiler), only_for=hidden)
    return choice


def compile_elsewhere(
    engine_for: EngineFor, matrix: Matrix, choice: Choice, usual: Compiler
) -> dict[Configuration, str]:
    """With each other compiler that is at hand, the change's first new error, or nothing."""
    sides, engine = choice.sides, engine_for(usual)
    built = [(one.configuration.compiler, one.configuration.targets) for one in choice.chosen]
    felt = [one.configuration for one in choice.chosen if one.configuration.compiler == usual]
    errors = {}
    for compiler in matrix.compilers.values():
        if compiler == usual or not engine.is_fetched(llvm=needs_llvm(compiler)):
            continue
        for build in (Configuration(compiler, one.targets) for one in felt):
            if (compiler, build.targets) in built:
                continue
            try:
                head = Preprocessor(engine_for(compiler), sides.head, build)
                error = head.first_error({diff.new.name for diff in sides.code_diffs})
                base = error and Preprocessor(engine_for(compiler), sides.base, build)
                if not base or not base.first_error({diff.old.name for diff in sides.code_diffs}):
                    errors[build] = error
            except BuildError:
                say(f"CMake fails for {build.targets[0].name} with {compiler.name}", "yellow")
    return errors
