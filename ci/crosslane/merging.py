"""Join the results of shards and targets, if they are the whole of one run."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from crosslane.errors import InputError
from crosslane.results import FILE_NAME, Results, TargetResults, load_results
from crosslane.vocabulary import PASSES, Verdict

_MAX_SHARDS = 9999


@dataclass(frozen=True)
class Part:
    path: Path
    results: Results


def find_parts(places: Iterable[Path], out: Path) -> list[Part]:
    """The results in some folders and their subfolders, as downloaded artifacts lie."""
    parts = []
    for place in places:
        if not place.exists():
            raise InputError(f"{place} does not exist")
        paths = sorted(place.rglob(FILE_NAME)) if place.is_dir() else [place]
        if not paths:
            raise InputError(f"{place} holds no {FILE_NAME}", "`crosslane test --out` writes it.")
        for path in paths:
            part = Part(path, load_results(path))
            is_in_out = path.resolve() == (out / FILE_NAME).resolve()
            if not (is_in_out and len(paths) > 1 and "parts" in part.results):  # an earlier merge
                parts.append(part)
    return parts


def merge(parts: Sequence[Part], expected: Sequence[str] = ()) -> Results:
    _refuse_differences("of different runs", [(part, _run_facts(part.results)) for part in parts])
    by_target: dict[str, list[Part]] = defaultdict(list)
    for part in parts:
        _check_sense(part)
        for target in part.results["targets"]:
            by_target[target].append(part)
    if missing := [target for target in expected if target not in by_target]:
        raise InputError(f"There are no results for {', '.join(missing)}", "Run those jobs again.")

    merged = parts[0].results.copy()
    merged["shard"], merged["parts"] = [1, 1], len(parts)
    merged["known_failures"] = _combine([part.results["known_failures"] for part in parts])
    merged["targets"] = {
        target: _merge_target(target, by_target[target])
        for target in dict.fromkeys([*expected, *by_target])
    }
    return merged


def _check_sense(part: Part) -> None:
    shard = part.results["shard"]
    if len(shard) != 2 or not 1 <= shard[0] <= shard[1] <= _MAX_SHARDS:
        raise InputError(f"{part.path}: {shard} is no shard")
    if not part.results["targets"]:
        raise InputError(f"{part.path} has no target")
    for run in part.results["targets"].values():
        for case in run["cases"]:
            if ("failure" in case) == (case["verdict"] in (*PASSES, Verdict.UNSUPPORTED)):
                raise InputError(
                    f"{part.path}: the verdict of {case['id']} does not agree with its record"
                )
            figures = case["bound_used"] or 0, case["ulps"] or 0
            sizes = (case["shape"].get(key, 1) for key in ("k", "m", "n", "threads"))
            is_finite = all(abs(figure) < math.inf for figure in figures)
            if not is_finite or not all(isinstance(size, int) for size in sizes):
                raise InputError(f"{part.path}: {case['id']} has a figure that is no number")


def _run_facts(results: Results) -> dict[str, object]:
    arguments = results["arguments"]
    values = dict(pairwise(arguments))
    return {
        "subject": results["subject"],
        "revision": results["revision"],
        "source digest": results["source_digest"],
        "seed": results["seed"],
        "-k": results["expression"],
        "compiler": values.get("--compiler", "gcc"),
        "--gguf": Path(values.get("--gguf", "")).name,
    }


def _target_facts(part: Part, target: str) -> dict[str, object]:
    environment = part.results["targets"][target]["environment"]
    return {
        "number of shards": part.results["shard"][1],
        "compiler": environment["compiler"],
        "QEMU": environment["qemu"],
        "CPU": environment["cpu"],
    }


def _refuse_differences(what: str, facts: Sequence[tuple[Part, Mapping[str, object]]]) -> None:
    for part, stated in facts[1:]:
        first, wanted = facts[0]
        for name in (name for name in wanted if stated[name] != wanted[name]):
            raise InputError(
                f"The results are {what}: the {name} is {wanted[name]!r} in {first.path}, "
                f"and {stated[name]!r} in {part.path}",
                "Merge only the parts of one run.",
            )


def _merge_target(target: str, parts: Sequence[Part]) -> TargetResults:
    unlike = f"of different runs of {target}"
    _refuse_differences(unlike, [(part, _target_facts(part, target)) for part in parts])
    parts = list(_in_shard_order(target, parts))
    finished = [part for part in parts if "error" not in part.results["targets"][target]]
    runs = [part.results["targets"][target] for part in finished]
    facts = [
        {"number of cases": run.get("selected"), "build": run["environment"].get("options")}
        for run in runs
    ]
    _refuse_differences(unlike, list(zip(finished, facts, strict=True)))
    for part in finished:
        _check_count(part, target)

    # A shard that finished has the fuller description of its environment.
    runs += [run for part in parts if "error" in (run := part.results["targets"][target])]
    merged: TargetResults = _combine([{**run, "cases": []} for run in runs])
    merged["cases"] = [case for run in runs for case in run["cases"]]
    if "error" in merged:
        merged["error"] = "\n".join(dict.fromkeys(run["error"] for run in runs if "error" in run))
    for case_id, count in Counter(case["id"] for case in merged["cases"]).most_common(1):
        if count > 1:
            raise InputError(f"The results for {target} have {case_id} {count} times")
    return merged


def _in_shard_order(target: str, parts: Sequence[Part]) -> Iterator[Part]:
    count = parts[0].results["shard"][1]
    found: dict[int, Part] = {}
    for part in parts:
        index = part.results["shard"][0]
        if index in found:
            raise InputError(
                f"Shard {index}/{count} of {target} is repeated: "
                f"in {found[index].path} and in {part.path}",
                "Give each shard once.",
            )
        found[index] = part
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in found]:
        listing = ", ".join(missing[:10]) + " ..." * (len(missing) > 10)
        raise InputError(
            f"A shard of {target} is missing: {listing}",
            f"Run `crosslane test {target} --shard {missing[0]}` with the options of the others.",
        )
    return (found[index] for index in sorted(found))


def _check_count(part: Part, target: str) -> None:
    run, (index, count) = part.results["targets"][target], part.results["shard"]
    if "selected" not in run:
        raise InputError(f"{part.path} does not say how many cases {target} has")
    due = (run["selected"] - index) // count + 1
    if len(run["cases"]) != due:
        raise InputError(
            f"{part.path} has {len(run['cases']):,} cases for {target}, "
            f"and shard {index}/{count} of {run['selected']:,} is {due:,}"
        )


def _combine(values: Sequence[Any]) -> Any:
    """The union of lists and of mappings; of anything else, the first."""
    alike = [value for value in values if type(value) is type(values[0])]
    if isinstance(values[0], list):
        return list({repr(item): item for value in alike for item in value}.values())
    if isinstance(values[0], dict):
        keys = dict.fromkeys(key for value in alike for key in value)
        return {key: _combine([value[key] for value in alike if key in value]) for key in keys}
    return values[0]
