"""Time products at the sizes that models have, on a real CPU, with the weights in memory."""

import itertools
import random
import statistics
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crosslane.audit.trial import judge_alone
from crosslane.config.matrix import Target
from crosslane.guest.session import Guest
from crosslane.guest.sites import Site
from crosslane.ops.call import Call, Ending, Output, Reply
from crosslane.ops.operations.mul_mat import MODEL_TYPES, whole_product
from crosslane.ops.products import measured_product
from crosslane.ops.workload import Workload
from crosslane.support.errors import GuestError
from crosslane.support.progress import progress_bar
from crosslane.tools.bench.schema import TUNED, LayerRow
from crosslane.tools.cost.timing import Timed, median_interval

COLUMNS, THREADS = (1, 8, 32, 512), (1, 2)
# The weights repeat after so many rows, and only so many rows and columns are judged.
_PERIOD, _JUDGED_COLUMNS = 32, 8
_FEWEST_ROUNDS, _MOST_ROUNDS, _NANOSECONDS_FOR_A_SIDE = 3, 9, 1e8
_HOPELESS = 1.5  # a path this much slower than its side's best is not tried on further layers


@dataclass(frozen=True)
class Layer:
    name: str
    m: int
    k: int
    most_columns: int = max(COLUMNS)


# Those of Llama 3 8B, and the head of Llama 3.2 1B. A model takes logits only of the tokens that
# it samples from, so a head never sees a whole prompt.
LAYERS = (
    Layer("attention", 4096, 4096),
    Layer("feed-forward", 14336, 4096),
    Layer("vocabulary", 128256, 2048, most_columns=32),
)


@dataclass(frozen=True)
class Product:
    type: str
    layer: Layer
    n: int
    threads: int

    @property
    def name(self) -> str:
        return f"layer[{self.type}]/{self.layer.name}/n={self.n}/threads={self.threads}"


@dataclass(frozen=True)
class BenchRunner:
    runner: Path
    target: Target  # that it was built for


def all_products() -> list[Product]:
    return [
        Product(kind, layer, n, threads)
        for kind, layer, n, threads in itertools.product(MODEL_TYPES, LAYERS, COLUMNS, THREADS)
        if n <= layer.most_columns
    ]


def time_layers(
    site: Site, bench_runners: Mapping[str, BenchRunner], products: Sequence[Product]
) -> Iterator[LayerRow]:
    target = bench_runners[TUNED].target.name
    hopeless: set[tuple[str, str, int, int, str]] = set()
    with progress_bar(f"Timing layers on {target}", len(products)) as bar:
        for _, group in itertools.groupby(products, lambda one: (one.type, one.layer)):
            with ExitStack() as stack:  # new runners, which hold no other layer's weights
                guests = {
                    name: stack.enter_context(Guest(site.launch(one.runner, one.target)))
                    for name, one in bench_runners.items()
                }
                race = _Race(guests, hopeless)
                for product in group:
                    yield race.row(target, product)
                    bar.advance()


class _Race:
    """Of one layer of one type."""

    def __init__(
        self, guests: Mapping[str, Guest], hopeless: set[tuple[str, str, int, int, str]]
    ) -> None:
        self._guests, self._hopeless = guests, hopeless
        self._calls: dict[int, tuple[Call, Call]] = {}

    def _small_and_whole(self, product: Product) -> tuple[Call, Call]:
        layer, n = product.layer, product.n
        if n not in self._calls:
            shape = layer.k, _PERIOD, min(n, _JUDGED_COLUMNS)
            small = Workload("mul_mat", product.type, *shape, case=measured_product).call("")
            weights, activations = (
                replace(one, data=np.tile(one.data, (rows // one.rows, 1)), resident=True)
                for one, rows in zip(small.inputs, (layer.m, n), strict=True)
            )
            # The runners keep, and repack, the first weights. They are those of every `small`.
            if self._calls:
                first_small, first_whole = next(iter(self._calls.values()))
                small = replace(small, inputs=(first_small.inputs[0], small.inputs[1]))
                weights = first_whole.inputs[0]
            output = Output.of("f32", n, layer.m)
            self._calls[n] = small, replace(small, inputs=(weights, activations), output=output)
        return self._calls[n]

    def _sample(self, side: str, call: Call) -> Reply:
        reply = self._guests[side].call(call, repeat=1, cold=True)
        if reply.ending not in (Ending.DONE, Ending.UNSUPPORTED):
            ending = reply.ending.name.lower()
            raise GuestError(f"{side} gives no result for a layer of {call.type}: {ending}")
        return reply

    def _heat(self, side: str, product: Product) -> tuple[str, Call, Reply] | None:
        """The side's fastest path."""
        if not (info := self._guests[side].description.types.get(product.type)):
            return None
        whole = replace(self._small_and_whole(product)[1], threads=product.threads)
        workload = whole_product(info, "layer", product.layer.k, product.layer.m, product.n)
        assert workload.taking and workload.ways is not None
        kind = side, product.type, product.n, product.threads
        calls = {
            path: workload.taking(whole, path)
            for path in workload.ways
            if (*kind, path) not in self._hopeless
        }
        replies = {path: self._sample(side, call) for path, call in calls.items()}
        times = {path: r.nanoseconds for path, r in replies.items() if r.ending is Ending.DONE}
        for _ in range(2 if len(times) > 1 else 0):
            limit = _HOPELESS**2 * min(times.values())
            for path in (path for path, time in times.items() if time < limit):
                times[path] = min(times[path], self._sample(side, calls[path]).nanoseconds)
        if not times:
            return None
        best = min(times, key=times.__getitem__)
        self._hopeless.update((*kind, p) for p in times if times[p] > _HOPELESS * times[best])
        return best, calls[best], replies[best]

    def _problem(self, product: Product, call: Call, reply: Reply) -> str | None:
        """The last rows and columns, which repeat the first, against the oracle."""
        small = replace(self._small_and_whole(product)[0], op=call.op, path=call.path)
        outputs = np.frombuffer(reply.output, np.float32).reshape(product.n, -1)
        corner = outputs[-small.output.rows :, -_PERIOD:].tobytes()
        guest = self._guests[TUNED]
        outcome = judge_alone(guest, small, replace(reply, output=corner), portable=False)
        return outcome.detail if outcome.failed else None

    def row(self, target: str, product: Product) -> LayerRow:
        heats = {side: heat for side in self._guests if (heat := self._heat(side, product))}
        typical = statistics.median(reply.nanoseconds for _, _, reply in heats.values())
        rounds = min(max(int(_NANOSECONDS_FOR_A_SIDE / typical), _FEWEST_ROUNDS), _MOST_ROUNDS)
        timed = {side: Timed(path, []) for side, (path, _, _) in heats.items()}
        shuffler = random.Random(0)
        for _ in range(rounds):
            for side in shuffler.sample(list(heats), len(heats)):
                timed[side].samples.append(self._sample(side, heats[side][1]).nanoseconds)
        # A peer is not judged: one that is fast and wrong stays in, so no ratio flatters us.
        ratios = {side: one.over(timed[TUNED]) for side, one in timed.items() if side != TUNED}
        peer = min(ratios, key=lambda side: ratios[side]["median"], default=None)
        return {
            "target": target,
            "workload": product.name,
            "type": product.type,
            "layer": product.layer.name,
            "shape": {"k": product.layer.k, "m": product.layer.m, "n": product.n},
            "weight_bytes": heats[TUNED][1].inputs[0].data.nbytes,
            "threads": product.threads,
            "sides": {
                side: {"path": one.path, "nanoseconds": median_interval(one.samples)}
                for side, one in timed.items()
            },
            "problem": self._problem(product, *heats[TUNED][1:]),
            "peer": peer,
            "peer_over_tuned": ratios[peer] if peer else None,
        }
