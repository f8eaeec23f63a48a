"""The matrix file: targets, compilers and known failures."""

import fnmatch
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from crosslane.arch import ARCHITECTURES, FEATURES, TIERS, Arch
from crosslane.config.energy import PICOJOULES
from crosslane.config.yaml_file import Value, read_yaml
from crosslane.support.errors import InputError, suggestion
from crosslane.support.paths import bundled_dir, clone_dir
from crosslane.support.vocabulary import Condition, Symptom

VERSION = 1
FILE_NAME = "matrix.yaml"
BUNDLED = "bundled"
NEW_FILE = f"version: {VERSION}\nextends: {BUNDLED} # `crosslane list` shows its targets\n"
_NAME = re.compile(r"\w[\w.+-]{0,63}")
_WITH_OPTION = re.compile(r"(.+)\+(no-)?([A-Z][A-Z0-9_]*)")
_WITH_FORM = re.compile(r"(.+)\+(soft|real)")
_RUNG_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,22}")
_RUNG = re.compile(r"\w[\w.,=+-]*( [\w=+-]+)*", re.A)
_CASE_NAME = re.compile(r"[\w-]+(\[[^\s\[\]]*\])?")
_OPTIONAL_IN_TARGET = (
    "features",
    "vlen",
    "core_model",
    "flags",
    "ggml",
    "runs_on",
    "subject_tiers",
    "energy",
    "soft",
    "ladder",
)


class Place(StrEnum):
    QEMU = "qemu"
    HARDWARE = "hardware"  # this machine's own CPU, or a board's


def beyond_qemu(features: Iterable[str]) -> list[str]:
    """Those that only a real CPU has."""
    return [name for name in features if name in FEATURES and not FEATURES[name].is_emulated]


@dataclass(frozen=True)
class Target:
    name: str
    arch: Arch
    cpu: str
    features: tuple[str, ...]
    vlen: int
    tier: str
    core_model: str
    ggml: Mapping[str, str]
    energy: tuple[tuple[str, float], ...] = ()  # picojoules, where they are not the usual
    flags: tuple[str, ...] = ()  # for sources that do not choose their own instruction set
    runs_on: tuple[Place, ...] = tuple(Place)  # the first, unless a flag says otherwise
    subject_tiers: Mapping[str, str] = field(default_factory=dict)  # where one differs from `tier`
    is_soft: bool = False  # what QEMU lacks is compiled to stand-ins
    # CPUs by name, on which a subject's choice of a variant is tested in place of its kernels.
    ladder: Mapping[str, str] = field(default_factory=dict)

    @property
    def beyond_qemu(self) -> list[str]:
        return [] if self.is_soft else beyond_qemu(self.features)

    @property
    def stand_ins(self) -> list[str]:
        return beyond_qemu(self.features) if self.is_soft else []

    @property
    def real_features(self) -> list[str]:
        """Those that its CPU must have."""
        return [name for name in self.features if name not in self.stand_ins]

    @property
    def is_countable(self) -> bool:
        """Whether QEMU can trace the machine code that users get."""
        return Place.QEMU in self.runs_on and not (self.is_soft or self.ladder)

    @property
    def other_cpus(self) -> dict[str, str]:
        """By the path or the guard of the calls that get them.

        Where a CPU has two legal ways, calls with the guard at the start get the other one.
        """
        options = self.cpu.split(",")
        fillers = self.arch.fillers
        for feature, (name, first, second) in self.arch.choices.items():
            if feature in self.features:
                own = [one for one in options if one.partition("=")[0] == name]
                given = re.sub(r"=(on|yes)$", "=true", own[-1]) if own else ""
                options = [
                    one for one in options if one not in own and not (fillers and fillers in one)
                ]
                options.append(f"{name}={second if given == f'{name}={first}' else first}")
        cpus = {name: text.split()[0] for name, text in self.ladder.items()}
        cpus["start"] = ",".join(options)
        return {name: cpu for name, cpu in cpus.items() if cpu != self.cpu}

    def cpu_for(self, guard: str, path: str = "") -> str:
        return self.other_cpus.get(path) or self.other_cpus.get(guard, self.cpu)

    def in_form(self, *, is_soft: bool) -> "Target":
        """With stand-ins for what QEMU lacks, or on a CPU that has it."""
        if is_soft == self.is_soft or not beyond_qemu(self.features):
            return self
        return replace(
            self,
            name=f"{self.name}+{'soft' if is_soft else 'real'}",
            cpu=self.arch.soft_cpu,
            runs_on=tuple(Place) if is_soft else (Place.HARDWARE,),
            is_soft=is_soft,
        )

    def with_option(self, option: str, is_on: bool) -> "Target":
        """Of a ggml tree's CMake files. `Matrix.select` knows it by its name."""
        name = f"{self.name}+{'' if is_on else 'no-'}{option}"
        return replace(self, name=name, ggml={**self.ggml, option: "ON" if is_on else "OFF"})

    def tier_of(self, subject: str) -> str:
        return self.subject_tiers.get(subject, self.tier)


@dataclass(frozen=True)
class Compiler:
    """Programs and flags in which `{arch}` and `{triple}` stand for the target's."""

    name: str
    c: str
    cxx: str
    flags: tuple[str, ...]
    link_flags: tuple[str, ...]

    def for_arch(self, arch: Arch) -> "Compiler":
        def fill(*words: str) -> tuple[str, ...]:
            return tuple(
                word.replace("{arch}", arch.name).replace("{triple}", arch.triple) for word in words
            )

        c, cxx = fill(self.c, self.cxx)
        return Compiler(self.name, c, cxx, fill(*self.flags), fill(*self.link_flags))


@dataclass(frozen=True)
class KnownFailure:
    target: str
    kernel: str
    symptom: str
    when: tuple[Condition, ...] = ()
    # Families, or ids without their kernel.
    cases: tuple[str, ...] | None = None  # None for all
    except_cases: tuple[str, ...] = ()
    seed: int | None = None  # of the run that it was written from
    on_other_seeds: tuple[str, ...] = ()
    note: str = ""


@dataclass(frozen=True)
class Matrix:
    path: Path
    targets: Mapping[str, Target]
    default: tuple[str, ...]
    compilers: Mapping[str, Compiler]
    known_failures: tuple[KnownFailure, ...]
    untested: tuple[str, ...] = ()  # paths and globs, from the top of the repository

    def select(self, patterns: Sequence[str]) -> list[Target]:
        """The targets that the names or globs match; the default ones if there are none."""
        chosen: dict[str, Target] = {}
        for pattern in patterns or self.default:
            if not (targets := self.matching(pattern)):
                raise InputError(
                    f"{self.path} has no target '{pattern}'", suggestion(pattern, self.targets)
                )
            chosen |= {target.name: target for target in targets}
        return list(chosen.values())

    def matching(self, pattern: str) -> list[Target]:
        """A name or a glob, which may end in +OPTION, +no-OPTION, +soft or +real.

        Ladders test no kernel, so a glob takes them only if it matches nothing else.
        """
        targets = [self.targets[name] for name in fnmatch.filter(self.targets, pattern)]
        if targets:
            return [one for one in targets if not one.ladder] or targets
        if found := _WITH_FORM.fullmatch(pattern):
            return [one.in_form(is_soft=found[2] == "soft") for one in self.matching(found[1])]
        if found := _WITH_OPTION.fullmatch(pattern):
            return [one.with_option(found[3], not found[2]) for one in self.matching(found[1])]
        return []

    def compiler(self, name: str) -> Compiler:
        if name not in self.compilers:
            raise InputError(
                f"{self.path} has no compiler '{name}'", suggestion(name, self.compilers)
            )
        return self.compilers[name]


def load_matrix(path: Path | None = None) -> Matrix:
    """The given file, else the current folder's, else the clone's, else the bundled one.

    A file without targets or compilers takes the bundled ones.
    """
    bundled = bundled_dir() / FILE_NAME
    path = path or next(filter(Path.exists, (Path(FILE_NAME), clone_dir() / FILE_NAME)), bundled)
    keys = "version", "extends", "default", "targets", "compilers", "known_failures", "untested"
    fields = read_yaml(path).fields((), keys)
    if "version" in fields and fields["version"].number() != VERSION:
        fields["version"].refuse(
            f"version {fields['version'].text()} is unknown; this crosslane reads {VERSION}",
            "Upgrade crosslane.",
        )
    if "extends" in fields:
        fields["extends"].choice((BUNDLED,), "matrix to extend")
        inherited = read_yaml(bundled).entries()
        changed = {key: fields[key].over(inherited[key]) for key in fields.keys() & inherited}
        fields = inherited | fields | changed
    elif "targets" not in fields or "compilers" not in fields:
        inherited = read_yaml(bundled).entries()
        if "targets" in fields:
            del inherited["default"]
        fields = inherited | fields

    targets = {name: _target(name, entry) for name, entry in fields["targets"].entries().items()}
    if not targets:
        fields["targets"].refuse("'targets' is empty")
    names = tuple(targets)
    return Matrix(
        path=path,
        targets=targets,
        default=tuple(item.choice(names, "target") for item in _list(fields, "default")) or names,
        compilers={
            name: _compiler(name, entry) for name, entry in fields["compilers"].entries().items()
        },
        known_failures=tuple(
            known
            for entry in _list(fields, "known_failures")
            for known in _known_failures(entry, names)
        ),
        untested=tuple(
            item.text().replace("\\", "/").removeprefix("./") for item in _list(fields, "untested")
        ),
    )


def _list(fields: Mapping[str, Value], key: str) -> list[Value]:
    return fields[key].items() if key in fields else []


def _check_name(name: str, entry: Value) -> None:
    if not _NAME.fullmatch(name):
        entry.refuse(f"'{name}' is no usable name", "Use up to 64 letters, digits and _ . + -")


def _energies(mapping: Value) -> tuple[tuple[str, float], ...]:
    fields = mapping.fields((), tuple(map(str, PICOJOULES)))
    for value in fields.values():
        if not re.fullmatch(r"\d{1,9}(\.\d{1,9})?", value.text(), re.A):
            value.refuse(f"'{value.text()[:40]}' is no number of picojoules", "Write it like 2.5.")
    return tuple((name, float(value.text())) for name, value in fields.items())


def _target(name: str, entry: Value) -> Target:
    _check_name(name, entry)
    fields = entry.fields(("arch", "cpu", "tier"), _OPTIONAL_IN_TARGET)
    places = tuple(Place(item.choice(tuple(Place), "place")) for item in _list(fields, "runs_on"))
    if "runs_on" in fields and not places:
        fields["runs_on"].refuse("'runs_on' is empty", "Write qemu, hardware, or both.")
    options = fields["ggml"].entries() if "ggml" in fields else {}
    tiers = fields["subject_tiers"].entries() if "subject_tiers" in fields else {}
    features = tuple(item.choice(FEATURES, "feature") for item in _list(fields, "features"))
    is_soft = "soft" in fields and fields["soft"].choice(("true", "false"), "value") == "true"
    if is_soft and not beyond_qemu(features):
        fields["soft"].refuse("none of its features has stand-ins", "They are for AVX-512 and AMX.")
    if "ladder" in fields:
        places = (Place.QEMU,)
    if not is_soft and (unemulated := beyond_qemu(features)):
        if Place.QEMU in places:
            advice = "Write hardware alone, or add `soft: true`."
            fields.get("runs_on", entry).refuse(f"QEMU has no {unemulated[0]}", advice)
        places = (Place.HARDWARE,)
    return Target(
        name=name,
        arch=ARCHITECTURES[fields["arch"].choice(ARCHITECTURES, "architecture")],
        cpu=fields["cpu"].text(),
        features=features,
        vlen=fields["vlen"].number() if "vlen" in fields else 0,
        tier=fields["tier"].choice(TIERS, "tier"),
        core_model=fields["core_model"].text() if "core_model" in fields else "",
        ggml={option: value.text() for option, value in options.items()},
        energy=_energies(fields["energy"]) if "energy" in fields else (),
        flags=tuple(item.text() for item in _list(fields, "flags")),
        runs_on=places or tuple(Place),
        subject_tiers={subject: tier.choice(TIERS, "tier") for subject, tier in tiers.items()},
        is_soft=is_soft,
        ladder=_ladder(fields["ladder"]) if "ladder" in fields else {},
    )


def _ladder(mapping: Value) -> dict[str, str]:
    rungs = {name: " ".join(value.text().split()) for name, value in mapping.entries().items()}
    for name, value in mapping.entries().items():
        if not _RUNG_NAME.fullmatch(name) or name in ("start", "end"):
            value.refuse(f"'{name}' is no usable name", "Use up to 23 small letters, digits and -")
        if not _RUNG.fullmatch(rungs[name]):
            value.refuse(f"'{rungs[name][:80]}' is no CPU", "Write it like `max,sve=off -i8mm`.")
    return rungs


def _compiler(name: str, entry: Value) -> Compiler:
    _check_name(name, entry)
    lists = "flags", "link_flags"
    fields = entry.fields(("c", "cxx"), lists)
    flags, link_flags = (tuple(map(Value.text, _list(fields, key))) for key in lists)
    return Compiler(name, fields["c"].text(), fields["cxx"].text(), flags, link_flags)


def _known_failures(entry: Value, targets: tuple[str, ...]) -> list[KnownFailure]:
    optional = "when", "cases", "except_cases", "seed", "on_other_seeds", "note"
    fields = entry.fields(("target", "kernel", "symptom"), optional)
    kernel = fields["kernel"].text()
    if not re.fullmatch(r"\w+/\w+", kernel):
        fields["kernel"].refuse(f"'{kernel}' is no kernel", "Write it like vec_dot/iq4_nl.")
    symptom = fields["symptom"].choice(tuple(Symptom), "symptom")
    when = tuple(_condition(item) for item in _list(fields, "when"))
    if not fields["target"].items():
        fields["target"].refuse("'target' is empty")

    def names(key: str) -> tuple[str, ...]:
        return tuple(_case_name(item, kernel) for item in _list(fields, key))

    return [
        KnownFailure(
            target=item.choice(targets, "target"),
            kernel=kernel,
            symptom=symptom,
            when=when,
            cases=names("cases") if "cases" in fields else None,
            except_cases=names("except_cases"),
            seed=fields["seed"].number(digits=18) if "seed" in fields else None,
            on_other_seeds=names("on_other_seeds"),
            note=fields["note"].prose() if "note" in fields else "",
        )
        for item in fields["target"].items()
    ]


def _case_name(item: Value, kernel: str) -> str:
    if not _CASE_NAME.fullmatch(item.text()):
        item.refuse(
            f"'{item.text()}' is no family and no case",
            "Write it like same-sign or 'random[k=256,m=2]'.",
        )
    return item.text().removeprefix(kernel.replace("/", "-") + "-")


def _condition(item: Value) -> Condition:
    return Condition.parse(item.text()) or item.refuse(
        f"'{item.text()}' is no condition", "Write it like `blocks % 2 == 1` or `n >= 12`."
    )
