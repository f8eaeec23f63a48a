"""Change the known failures in the text of a matrix file, keeping its comments and all else."""

import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import yaml

from crosslane.config.matrix import KnownFailure, load_matrix
from crosslane.config.yaml_file import Value, read_text, read_yaml
from crosslane.results.known import entry_of
from crosslane.support.errors import InputError

_KEY = "known_failures"


def with_entries(
    path: Path, added: Sequence[KnownFailure], removed: Sequence[KnownFailure] = ()
) -> str:
    """An entry that loses some of its targets is written anew for the others."""
    document, old = read_yaml(path), load_matrix(path).known_failures
    listed = document.entries().get(_KEY)
    outdated, moved, remaining = [], [], iter(old)
    for item in listed.items() if listed else []:
        own = [next(remaining) for _ in item.entries()["target"].items()]
        if listed and any(known in removed for known in own):
            _require_block_style(listed)
            outdated.append(item.node)
            moved += [known for known in own if known not in removed]
    text = _appended(read_text(path), document, [*moved, *added])
    for node in reversed(outdated):
        text = _without(text, node)
    _check(path, text, [*(known for known in old if known not in removed), *added])
    return text


def _check(path: Path, text: str, wanted: Iterable[KnownFailure]) -> None:
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        Path(folder, path.name).write_text(text, "utf-8")
        if Counter(load_matrix(Path(folder, path.name)).known_failures) == Counter(wanted):
            return
    raise InputError(
        f"{path}: cannot rewrite its known failures, so it is left as it was",
        "Write them without anchors or remove them, and keep the file under its size limit.",
    )


def _without(text: str, entry: yaml.Node) -> str:
    start = text.rfind("\n", 0, max(text.rfind("-", 0, entry.start_mark.index), 0)) + 1
    end = text.find("\n", _end_of(entry, text)) + 1 or len(text)
    old = text[start:end]
    values = [token for token in _scalars(entry) if start <= token.start_mark.index < end]
    for token in values:  # a `#` in one of these starts no comment
        first, last = token.start_mark.index - start, token.end_mark.index - start
        old = old[:first] + " " * (last - first) + old[last:]
    indent = old[: len(old) - len(old.lstrip(" "))]
    return text[:start] + "".join(indent + one for one in re.findall("#.*\n?", old)) + text[end:]


def _scalars(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.ScalarNode):
        return [node]
    children = dict(node.value).values() if isinstance(node, yaml.MappingNode) else node.value
    return [scalar for child in children for scalar in _scalars(child)]


def _appended(text: str, document: Value, entries: Iterable[KnownFailure]) -> str:
    listed = document.entries().get(_KEY)
    newline = "\r\n" if "\r\n" in text else "\n"
    if not (lines := _lines(entries)):
        return text
    if listed is None:
        _require_block_style(document)
        position, indent = _end_of(document.node, text), " " * document.node.start_mark.column
        lines = ["", f"{_KEY}:", *(f"  {line}" for line in lines)]
    elif listed.items():
        _require_block_style(listed)
        position, indent = _end_of(listed.node, text), " " * listed.node.start_mark.column
    else:  # `known_failures:` alone, or with [] or null
        start, end = listed.node.start_mark.index, listed.node.end_mark.index
        text = text[:start] + text[end:]
        rest_of_line = (text[start:].splitlines() or [""])[0]
        position, indent = start + len(rest_of_line), " " * (document.node.start_mark.column + 2)
    added = "".join(newline + f"{indent}{line}".rstrip() for line in lines)
    return text[:position] + added + text[position:]


def _require_block_style(value: Value) -> None:
    if getattr(value.node, "flow_style", True):
        value.refuse(f"cannot add to {value.name}", "Write it with one entry on each line.")


def _end_of(node: yaml.Node, text: str) -> int:
    """The end of the last line of a block that holds anything but comments."""
    lines = text[: node.end_mark.index].splitlines(keepends=True)
    while lines and lines[-1].strip()[:1] in ("", "#"):
        lines.pop()
    return len("".join(lines).rstrip("\r\n"))


def _lines(entries: Iterable[KnownFailure]) -> list[str]:
    targets = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry.kernel, entry.symptom)):
        targets[replace(entry, target="")].append(entry.target)
    rows = []
    for entry, names in targets.items():
        row = {**entry_of(entry), "target": names, "note": entry.note}
        rows.append({key: row[key] for key in row if row[key] or key not in ("when", "note")})
    dumped = yaml.safe_dump(
        rows, sort_keys=False, default_flow_style=None, width=90, allow_unicode=True
    )
    return dumped.splitlines() if rows else []
