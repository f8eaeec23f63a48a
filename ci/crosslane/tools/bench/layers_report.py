"""The headline of `bench`: real layers, with decode and prefill apart."""

import statistics
from collections.abc import Callable, Iterator, Sequence

from more_itertools import map_reduce

from crosslane.reports.document import Block, Bullets, Heading, Table
from crosslane.support.words import plural
from crosslane.tools.bench.schema import TUNED, LayerRow


def layer_blocks(target: str, machine: str, rows: Sequence[LayerRow]) -> Iterator[Block]:
    yield Heading(f"{target}: real layers, read from memory, on {machine}")
    raced = [row for row in rows if row["peer"]]
    yield Bullets([*_headline(raced), *_scaling(rows), *_problems(rows)])
    for threads in sorted({row["threads"] for row in rows}):
        own = [row for row in rows if row["threads"] == threads]
        title = plural(threads, "thread")
        yield _table(f"{title}: GB/s in decode, else GMAC/s", own, _rates)
        if own := [row for row in own if row["peer"]]:
            yield _table(f"{title}: the faster peer's time over ours", own, _gains)


def _is_decode(row: LayerRow) -> bool:
    return row["shape"]["n"] == 1


def _gain(row: LayerRow) -> float:
    assert row["peer_over_tuned"]
    return row["peer_over_tuned"]["median"]


def _time(row: LayerRow) -> float:
    return row["sides"][TUNED]["nanoseconds"]["median"]


def _headline(rows: Sequence[LayerRow]) -> Iterator[str]:
    groups = map_reduce(rows, lambda row: (row["threads"], not _is_decode(row)))
    for (threads, is_prefill), own in sorted(groups.items()):
        scene = f"{'Prefill' if is_prefill else 'Decode'} on {plural(threads, 'thread')}"
        by_type = {
            name: statistics.geometric_mean(_gain(row) for row in own if row["type"] == name)
            for name in dict.fromkeys(row["type"] for row in own)
        }
        worst_type, worst = min(by_type, key=by_type.__getitem__), min(own, key=_gain)
        yield (
            f"{scene}: {statistics.geometric_mean(map(_gain, own)):.2f} times as fast as the "
            f"faster peer, as the geometric mean of {len(own)} products. The worst type is "
            f"{worst_type}, at {by_type[worst_type]:.2f}. The worst product is "
            f"{worst['workload']}, at {_gain(worst):.2f} of {worst['peer']}."
        )
    if any(threads > 1 for threads, _ in groups):
        yield (
            "On two threads, each time includes waking or starting the second. A running model "
            "does not pay that, so short products there may favour either side."
        )


def _scaling(rows: Sequence[LayerRow]) -> Iterator[str]:
    def product(row: LayerRow) -> tuple[str, str, int]:
        return row["type"], row["layer"], row["shape"]["n"]

    alone = {product(r): _time(r) for r in rows if r["threads"] == 1 and not _is_decode(r)}
    gains = [
        alone[product(row)] / _time(row)
        for row in rows
        if row["threads"] == 2 and product(row) in alone
    ]
    if gains:
        mean = statistics.geometric_mean(gains)
        yield f"Two threads do prefill {mean:.2f} times as fast as one, at worst {min(gains):.2f}."


def _problems(rows: Sequence[LayerRow]) -> Iterator[str]:
    yield from (f"Wrong: {row['workload']}: {row['problem']}." for row in rows if row["problem"])


def _rates(rows: Sequence[LayerRow]) -> str:
    def rate(row: LayerRow) -> float:
        k, m, n = (row["shape"][name] for name in "kmn")
        return (row["weight_bytes"] if _is_decode(row) else k * m * n) / _time(row)

    return f"{statistics.geometric_mean(map(rate, rows)):.1f}"


def _gains(rows: Sequence[LayerRow]) -> str:
    gains = list(map(_gain, rows))
    return f"{statistics.geometric_mean(gains):.2f} (worst {min(gains):.2f})"


def _table(
    title: str, rows: Sequence[LayerRow], cell: Callable[[Sequence[LayerRow]], str]
) -> Table:
    """A cell is of all layers."""
    columns = sorted({row["shape"]["n"] for row in rows})

    def of(name: str, n: int) -> str:
        own = [row for row in rows if (row["type"], row["shape"]["n"]) == (name, n)]
        return cell(own) if own else "-"

    types = dict.fromkeys(row["type"] for row in rows)
    return Table(
        [title, *(f"n = {n}" for n in columns)],
        [[name, *(of(name, n) for n in columns)] for name in types],
    )
