"""Join the results of shards and targets, if they are the whole of one run."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec
from more_itertools import map_reduce

from crosslane.ops.selection import Selection
from crosslane.results.schema import FILE_NAME, Results, TargetResults, Unrun
from crosslane.support.console import say
from crosslane.support.errors import InputError

RERUNS = "reruns"  # the folder, below a report's, for runs of single cases
_MAX_DEPTH = 20  # of the fields that are joined, which a stranger may nest at will


@dataclass(frozen=True)
class ResultsPart:
    path: Path
    results: Results


def find_parts(places: Iterable[Path], out: Path) -> list[Path]:
    """The results in some folders and their subfolders, as downloaded artifacts lie."""
    found = []
    own = (out / FILE_NAME).resolve()
    for place in places:
        if not place.exists():
            raise InputError(f"{place} does not exist")
        paths = sorted(place.rglob(FILE_NAME)) if place.is_dir() else [place]
        paths = [path for path in paths if path.relative_to(place).parts[-3:-2] != (RERUNS,)]
        if not paths:
            raise InputError(f"{place} holds no {FILE_NAME}", "`crosslane test --out` writes it.")
        found += [p for p in paths if not (len(paths) > 1 and p.resolve() == own and is_merge(p))]
    return found


def without_reruns(parts: Sequence[ResultsPart]) -> list[ResultsPart]:
    """A run of one case is no part of a larger run, wherever it was written."""
    larger = [part for part in parts if not Selection(part.results["expression"]).is_one_case]
    if not larger:
        return list(parts)
    for part in parts:
        if all(part is not one for one in larger):
            say(f"Left out: {part.path}, which is a rerun of one case", "yellow")
    return larger


def is_merge(path: Path) -> bool:
    try:
        return "parts" in msgspec.json.decode(path.read_bytes(), type=dict[str, msgspec.Raw])
    except (OSError, msgspec.DecodeError, UnicodeError, RecursionError):
        return False


def merge(parts: Sequence[ResultsPart], expected: Sequence[str] = ()) -> Results:
    _refuse_differences("of different runs", [(part, _run_facts(part.results)) for part in parts])
    targets = dict.fromkeys(target for part in parts for target in part.results["targets"])
    if missing := [target for target in expected if target not in targets]:
        raise InputError(f"There are no results for {', '.join(missing)}", "Run those jobs again.")

    merged: Results = _combine([{**part.results, "targets": {}} for part in parts])
    merged["arguments"] = parts[0].results["arguments"]
    if "folder" in merged:  # the same sources may lie in several
        folders = (part.results["folder"] for part in parts if "folder" in part.results)
        merged["folder"] = ", ".join(dict.fromkeys(folders))
        merged["uncommitted"] = any(part.results.get("uncommitted") for part in parts)
    merged.pop("unrun_changes", None)
    if unrun := _unrun_in_all(parts):
        merged["unrun_changes"] = unrun
    reasons = (part.results.get("left_out", {}).items() for part in parts)
    if left_out := {name: why for some in reasons for name, why in some if name not in targets}:
        merged["left_out"] = left_out
    else:
        merged.pop("left_out", None)
    merged["shard"], merged["parts"] = [1, 1], len(parts)
    merged["targets"] = {
        target: _merge_target(target, [part for part in parts if target in part.results["targets"]])
        for target in dict.fromkeys([*expected, *targets])
    }
    return merged


def _unrun_in_all(parts: Sequence[ResultsPart]) -> list[Unrun]:
    listed = (part.results.get("unrun_changes", []) for part in parts)
    first, *others = ({(one["file"], n) for one in unrun for n in one["lines"]} for unrun in listed)
    by_file = map_reduce(sorted(first.intersection(*others)), itemgetter(0), itemgetter(1))
    return [Unrun(file=file, lines=lines) for file, lines in by_file.items()]


def _run_facts(results: Results) -> dict[str, object]:
    values = dict(pairwise(results["arguments"]))
    return {
        "subject": results["subject"],
        "promise of the same bits": results["same_bits"],
        "revision": results["revision"],
        "source digest": results["source_digest"],
        "seed": results["seed"],
        "-k": results["expression"],
        "compiler": values.get("--compiler", "gcc"),
        "--gguf": Path(values.get("--gguf", "")).name,
    }


def _target_facts(part: ResultsPart, target: str) -> dict[str, object]:
    environment = part.results["targets"][target]["environment"]
    return {
        "number of shards": part.results["shard"][1],
        "compiler": environment["compiler"],
        "QEMU": environment["qemu"],
        "CPU": environment["cpu"],
    }


def _refuse_differences(
    what: str, facts: Sequence[tuple[ResultsPart, Mapping[str, object]]]
) -> None:
    for part, stated in facts[1:]:
        first, wanted = facts[0]
        for name in wanted:
            if stated[name] != wanted[name]:
                raise InputError(
                    f"The results are {what}: the {name} is {wanted[name]!r} in {first.path}, "
                    f"and {stated[name]!r} in {part.path}",
                    "Merge only the parts of one run.",
                )


def _merge_target(target: str, parts: Sequence[ResultsPart]) -> TargetResults:
    unlike = f"of different runs of {target}"
    _refuse_differences(unlike, [(part, _target_facts(part, target)) for part in parts])
    parts = _in_shard_order(target, parts)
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


def _in_shard_order(target: str, parts: Sequence[ResultsPart]) -> list[ResultsPart]:
    count = parts[0].results["shard"][1]
    found: dict[int, ResultsPart] = {}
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
        listing = ", ".join(missing[:10]) + (" ..." if len(missing) > 10 else "")
        raise InputError(
            f"A shard of {target} is missing: {listing}",
            f"Run `crosslane test {target} --shard {missing[0]}` with the options of the others, "
            "and an --out of its own.",
        )
    return [found[index] for index in sorted(found)]


def _check_count(part: ResultsPart, target: str) -> None:
    run, (index, count) = part.results["targets"][target], part.results["shard"]
    if "selected" not in run:
        raise InputError(f"{part.path} does not say how many cases {target} has")
    due = (run["selected"] - index) // count + 1
    if len(run["cases"]) != due:
        raise InputError(
            f"{part.path} has {len(run['cases']):,} cases for {target}, "
            f"and shard {index}/{count} of {run['selected']:,} is {due:,}"
        )


def _combine(values: Sequence[Any], depth: int = 0) -> Any:
    """The union of lists and of mappings; of anything else, the first."""
    alike = [value for value in values if type(value) is type(values[0])]
    if depth > _MAX_DEPTH or all(value == values[0] for value in alike[1:]):
        return values[0]
    if isinstance(values[0], list):
        return list({repr(item): item for value in alike for item in value}.values())
    if isinstance(values[0], dict):
        keys = dict.fromkeys(key for value in alike for key in value)
        return {
            key: _combine([value[key] for value in alike if key in value], depth + 1)
            for key in keys
        }
    return values[0]
