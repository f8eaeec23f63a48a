"""The LongCat n-gram embedding. Parameters: vocabulary, order, splits, EOS, base rows."""

import numpy as np
from numpy.typing import NDArray

from crosslane.formats.blocks import as_bytes
from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.oracle.expectation import SMALLEST_SUBNORMAL, LegalBytes, Numbers, growth


def _hashed_rows(call: Call) -> NDArray[np.int64]:
    vocabulary, order, splits, eos, base_rows = map(int, call.parameters[:5])
    tokens: list[int] = call.inputs[0].data.view("<i4")[0].tolist()
    rows = np.zeros((len(tokens), splits * (order - 1)), np.int64)
    for position, token in enumerate(tokens):
        context = [token]
        for earlier in reversed(tokens[max(position - order + 1, 0) : position]):
            if earlier == eos:
                break
            context.append(earlier)
        for table in range(rows.shape[1]):
            ngram = context[: table // splits + 2]
            number = sum(digit * vocabulary**place for place, digit in enumerate(ngram))
            rows[position, table] = number % (base_rows + 2 * table + 1)
    return rows


def table_rows(call: Call, _: Arithmetic) -> LegalBytes:
    return LegalBytes((as_bytes(_hashed_rows(call)),), 8)


def embedding(call: Call, _: Arithmetic) -> Numbers:
    rows = _hashed_rows(call)
    count = rows.shape[1]
    tokens, embeddings, *matrices = call.inputs
    total = embeddings.values()[tokens.data.view("<i4")[0]].astype(np.float64)
    magnitudes = np.abs(total)
    for index, (table, projection) in enumerate(zip(matrices, matrices[count:], strict=False)):
        looked_up = table.values()[rows[:, index]].astype(np.float64)
        total += looked_up @ projection.values().T
        magnitudes += np.abs(looked_up) @ np.abs(projection.values()).T
    operations = matrices[0].elements + count + 2
    bounds = growth(operations) * magnitudes + count * operations * SMALLEST_SUBNORMAL
    return Numbers(total / (1 + count), bounds / (1 + count))
