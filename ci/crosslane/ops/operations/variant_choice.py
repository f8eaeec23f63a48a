"""Which variant of its kernels a subject picks for a CPU. The runner knows what is right."""

from collections.abc import Iterator

from crosslane.ops.call import Output, Tensor
from crosslane.ops.cases.case import Case, InputSource, Made
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import Numbers
from crosslane.support.vocabulary import LADDER


def _offered(info: OfferedType, prefix: str) -> list[str]:
    return sorted(one.removeprefix(prefix) for one in info.offers if one.startswith(prefix))


def _one(_: InputSource) -> Made:
    return (Tensor.floats("one", [[1]]),), Output.of("f32", 1, 1)


def _scores(info: OfferedType) -> Iterator[Case]:
    for variant in _offered(info, "variant:"):
        for cpu in _offered(info, "cpu:"):
            shape: dict[str, int | str] = {"k": 1, "variant": variant, "path": cpu}
            yield Case("score", info, LADDER, shape, _one, tuple(variant.encode()))


def _choices(info: OfferedType) -> Iterator[Case]:
    return (
        Case("choice", info, LADDER, {"k": 1, "path": cpu}, _one) for cpu in _offered(info, "cpu:")
    )


OPS = tuple(
    Op(
        name,
        cases,
        lambda *_: Numbers.exactly([[1]]),
        makes_a_choice=name == "choice",
        axes=lambda *_: (),
        may_zero_inputs=False,
        relies_on=lambda use: [f"score/{use.type}"],
        stops=lambda *_: [r"score_of_\w+"],
    )
    for name, cases in (("score", _scores), ("choice", _choices))
)
