"""Add known failures to the text of a matrix file, keeping every line that it has."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import yaml

from crosslane.matrix import KnownFailure
from crosslane.yaml_file import Value, read_text, read_yaml

_KEY = "known_failures"


def with_entries(path: Path, entries: Iterable[KnownFailure]) -> str:
    text = read_text(path)
    document = read_yaml(path)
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
        position, indent = _line_end(text, start), " " * (document.node.start_mark.column + 2)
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


def _line_end(text: str, index: int) -> int:
    return index + len((text[index:].splitlines() or [""])[0])


def _lines(entries: Iterable[KnownFailure]) -> list[str]:
    targets = defaultdict(list)
    for entry in entries:
        targets[entry.kernel, entry.symptom, tuple(map(str, entry.when))].append(entry.target)
    rows = [
        {"target": names, "kernel": kernel, "symptom": str(symptom)}
        | ({"when": list(when)} if when else {})
        for (kernel, symptom, when), names in sorted(targets.items())
    ]
    dumped = yaml.safe_dump(rows, sort_keys=False, default_flow_style=None, width=200)
    return dumped.splitlines() if rows else []
