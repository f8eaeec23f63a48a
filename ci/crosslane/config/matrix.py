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
_CASE_NAME = re.compile(r"[\w-]+(\[[^\s\[\]]*\])?")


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

    @property
    def beyond_qemu(self) -> list[str]:
        return beyond_qemu(self.features)

    def cpu_for(self, guard: str) -> str:
        """Where a CPU has two legal ways, calls with the guard at the start get the other one."""
        options = self.cpu.split(",")
        for feature, name in self.arch.choices.items():
            if guard == "start" and feature in self.features:
                is_on = any(f"{name}={word}" in options for word in ("true", "on", "yes"))
                options = [one for one in options if one.partition("=")[0] != name]
                options = [one for one in options if self.arch.fillers not in one]
                options += [f"{name}=true"] * (not is_on)
        return ",".join(options)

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
        """A name or a glob, which may end in +OPTION or +no-OPTION."""
        targets = [self.targets[name] for name in fnmatch.filter(self.targets, pattern)]
        if targets or not (found := _WITH_OPTION.fullmatch(pattern)):
            return targets
        return [one.with_option(found[3], not found[2]) for one in self.matching(found[1])]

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
    optional: tuple[str, ...] = (
        "features",
        "vlen",
        "core_model",
        "flags",
        "ggml",
        "runs_on",
        "subject_tiers",
    )
    optional += ("energy",)
    fields = entry.fields(("arch", "cpu", "tier"), optional)
    places = tuple(Place(item.choice(tuple(Place), "place")) for item in _list(fields, "runs_on"))
    if "runs_on" in fields and not places:
        fields["runs_on"].refuse("'runs_on' is empty", "Write qemu, hardware, or both.")
    options = fields["ggml"].entries() if "ggml" in fields else {}
    tiers = fields["subject_tiers"].entries() if "subject_tiers" in fields else {}
    features = tuple(item.choice(FEATURES, "feature") for item in _list(fields, "features"))
    if unemulated := beyond_qemu(features):
        if Place.QEMU in places:
            fields["runs_on"].refuse(f"QEMU has no {unemulated[0]}", "Write hardware alone.")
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
    )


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
