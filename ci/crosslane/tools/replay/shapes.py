"""How the tensors of a call hang together: what makes it well formed, and how it can be cut."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.ops.call import Call, Tensor
from crosslane.ops.cases.matrices import SPECIAL_PATHS
from crosslane.ops.description import Description

Indices = NDArray[np.intp]

PRODUCTS = ("vec_dot", "mul_mat", "mul_mat_repack", "mul_mat_id")
_REPACKED_ROWS = 8


def output_shape(call: Call) -> tuple[int, int]:
    """The rows and the elements in a row that follow from the inputs."""
    first, last = call.inputs[0], call.inputs[-1]
    match call.op:
        case "mul_mat_id":
            return last.rows * last.elements, first.rows // int(call.parameters[0])
        case "get_rows":
            return last.elements, first.elements
        case "ngram_rows":
            return first.elements, int(call.parameters[2]) * (int(call.parameters[1]) - 1)
        case "ngram_embed":
            return first.elements, call.inputs[1].elements
    return (last.rows, first.rows) if call.op in PRODUCTS else (first.rows, first.elements)


def describe_shape(call: Call) -> str:
    shapes = [f"{t.name} {t.type} {t.rows} x {t.elements}" for t in call.inputs[:3]]
    settings = [call.path, f"{call.threads} threads" * (call.threads > 1)]
    return ", ".join(filter(None, [*shapes, *settings]))


@dataclass(frozen=True)
class Axis:
    """A dimension that some inputs share, in the smallest units that leave the call legal."""

    name: str
    inputs: tuple[int, ...]
    is_along_rows: bool  # its units are parts of a row, and not whole rows
    units: int
    fewest: int = 1
    groups: int = 1  # the rows repeat the axis this often, once for each expert

    def keep(self, call: Call, units: Indices) -> Call:
        inputs = tuple(
            self._cut(tensor, units) if index in self.inputs else tensor
            for index, tensor in enumerate(call.inputs)
        )
        rows, elements = output_shape(replace(call, inputs=inputs))
        row_bytes = call.output.row_bytes * elements // call.output.elements
        output = replace(call.output, rows=rows, elements=elements, row_bytes=row_bytes)
        return replace(call, inputs=inputs, output=output)

    def _cut(self, tensor: Tensor, units: Indices) -> Tensor:
        def cut(array: NDArray[Any]) -> NDArray[Any]:
            outer = tensor.rows if self.is_along_rows else self.groups
            kept = array.reshape(outer, self.units, -1)[:, units]
            shape = (tensor.rows, -1) if self.is_along_rows else (-1, array.shape[1])
            return np.ascontiguousarray(kept.reshape(shape))

        data = cut(tensor.data)
        return replace(
            tensor,
            data=data,
            elements=tensor.elements * data.shape[1] // tensor.data.shape[1],
            decoded=None if tensor.decoded is None else cut(tensor.decoded),
        )


def row_unit(call: Call, description: Description) -> int:
    """A row is whole blocks of every type involved, that of converted activations too."""
    names = {call.type, call.output.type, *(tensor.type for tensor in call.inputs)}
    if call.op in PRODUCTS:
        names.add(description.types[call.type].activation)
    return math.lcm(*(info.block for name, info in description.types.items() if name in names))


def axes(call: Call, unit: int) -> Iterator[Axis]:
    first, last = call.inputs[0], call.inputs[-1]
    blocks = first.elements // unit
    if call.op.startswith("ngram"):
        yield Axis("tokens", (0,), True, first.elements)
    elif call.op == "get_rows":
        yield Axis("ids", (1,), True, last.elements)
        yield Axis("blocks", (0,), True, blocks)
    elif call.op in PRODUCTS:
        step = 2 if call.path == "two-rows" else 1
        fewest = SPECIAL_PATHS.get(call.path, 1)
        experts = int(call.parameters[0]) if call.op == "mul_mat_id" else 1
        if call.op == "mul_mat_id":  # fewer tokens could leave a special path
            yield Axis("columns", (1, 2), False, last.rows, last.rows if fewest > 1 else 1)
        else:
            yield Axis("columns", (1,), False, last.rows // step, fewest)
        yield Axis("rows", (0,), False, first.rows // experts // step, groups=experts)
        yield Axis("blocks", (0, 1), True, blocks)
    else:
        step = _REPACKED_ROWS if call.op == "repack" else 1
        alike = tuple(i for i, tensor in enumerate(call.inputs) if tensor.rows == first.rows)
        yield Axis("rows", alike, False, first.rows // step)
        yield Axis("blocks", tuple(range(len(call.inputs))), True, blocks)
