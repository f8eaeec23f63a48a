"""Matrix products in four dimensions, where neighbouring planes of activations share weights."""

from dataclasses import replace

import numpy as np

from crosslane.ops.axis import Indices
from crosslane.ops.call import MATRIX, Arithmetic, Call, Tensor, shape_of
from crosslane.ops.oracle.expectation import Numbers
from crosslane.ops.oracle.products import converted_product, dot_products


def batched_product(call: Call, arithmetic: Arithmetic) -> Numbers:
    weights, activations = call.inputs
    _, m, planes, batches = shape_of(weights)
    if planes * batches == 1:
        return _product(call, arithmetic)
    by_weights = np.arange(activations.rows).reshape(
        batches, activations.view.planes[1] // batches, planes, -1
    )
    values, bounds = np.empty((2, activations.rows, m))
    may_overflow = False
    for index, (batch, plane) in enumerate(np.ndindex(batches, planes)):
        rows = by_weights[batch, :, plane].ravel()
        inputs = _rows(weights, index * m + np.arange(m)), _rows(activations, rows)
        part = _product(replace(call, inputs=inputs), arithmetic)
        values[rows], bounds[rows] = part.values, part.bounds
        may_overflow |= part.may_overflow
    return Numbers(values, bounds, may_overflow=may_overflow)


def _product(call: Call, arithmetic: Arithmetic) -> Numbers:
    weights, activations = call.inputs
    if activations.type == "f32":
        return converted_product(call, arithmetic)
    return dot_products(weights, activations, arithmetic.accumulator)


def _rows(tensor: Tensor, rows: Indices) -> Tensor:
    decoded = None if tensor.decoded is None else tensor.decoded[rows]
    return replace(tensor, data=tensor.data[rows], decoded=decoded, view=MATRIX)
