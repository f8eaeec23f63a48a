"""The LongCat n-gram embedding: the hash with the model's moduli, the rest with small tables.

Parameters: vocabulary, order, splits, EOS, base rows, and the tokens in a batch.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from crosslane.formats.blocks import as_bytes
from crosslane.ops.axis import Axis
from crosslane.ops.call import Arithmetic, Call, Output, Tensor
from crosslane.ops.cases import weights
from crosslane.ops.cases.case import Case, InputSource, Made
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op, conversion_kernels
from crosslane.ops.oracle.expectation import SMALLEST_SUBNORMAL, LegalBytes, Numbers, growth

_HASH_STEP_WORK = 256  # the oracle hashes in Python's own integers
_EOS = 2
_REAL_VOCABULARY, _REAL_BASE_ROWS = 131072, 78 * 131072
_SMALL_VOCABULARY, _SMALL_BASE_ROWS = 6, 11
_F16 = OfferedType("f16", 1, 2, "f32", frozenset())


def _tokens(source: InputSource, vocabulary: int, count: int) -> Tensor:
    tokens = source.rng.integers(0, vocabulary, (1, count), np.int32)
    special = source.rng.choice([_EOS, _EOS, 0, vocabulary - 1], tokens.shape).astype(np.int32)
    tokens = np.where(source.rng.random(tokens.shape) < 0.3, special, tokens)
    return Tensor.of("tokens", "i32", as_bytes(tokens))


def _hash_case(info: OfferedType, order: int, splits: int, batch: int) -> Case:
    count = 61

    def recipe(source: InputSource) -> Made:
        rows = Output.of("i64", count, splits * (order - 1))
        return (_tokens(source, _REAL_VOCABULARY, count),), rows

    dimensions = {"k": count, "order": order, "splits": splits, "batch": batch}
    parameters = _REAL_VOCABULARY, order, splits, _EOS, _REAL_BASE_ROWS, batch
    return Case("ngram_rows", info, "real-moduli", dimensions, recipe, parameters)


def _embedding_case(info: OfferedType, width: int, order: int, splits: int, batch: int) -> Case:
    count = 5
    tables = splits * (order - 1)
    hidden = tables * width

    def recipe(source: InputSource) -> Made:
        def matrix(name: str, kind: OfferedType, m: int, k: int) -> Tensor:
            return replace(weights.random(source, kind, m, k), name=name)

        inputs = (
            _tokens(source, _SMALL_VOCABULARY, count),
            matrix("embeddings", info, _SMALL_VOCABULARY, hidden),
            *(
                matrix(f"table {t}", info, _SMALL_BASE_ROWS + 2 * t + 1, width)
                for t in range(tables)
            ),
            *(matrix(f"projection {t}", _F16, hidden, width) for t in range(tables)),
        )
        return inputs, Output.of("f32", count, hidden)

    dimensions = {"k": width, "order": order, "splits": splits, "batch": batch}
    parameters = _SMALL_VOCABULARY, order, splits, _EOS, _SMALL_BASE_ROWS, batch
    return Case("ngram_embed", info, "small-tables", dimensions, recipe, parameters)


def _hash_cases(info: OfferedType) -> Iterator[Case]:
    for order, splits in (4, 4), (2, 1), (3, 2), (8, 1):
        yield from (_hash_case(info, order, splits, batch) for batch in (1, 2, 3, 7, 61))


def _embedding_cases(info: OfferedType) -> Iterator[Case]:
    yield _embedding_case(info, max(info.block, 9), 2, 1, 5)
    if info.block <= 32:
        yield _embedding_case(info, 33 if info.block == 1 else 32, 3, 2, 2)
    if info.block == 1:
        yield from (_embedding_case(info, 5, 4, 4, batch) for batch in (1, 3))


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
    """The bound is a float product's, with one more addition for each table. Hashes are exact."""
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


def _hash_shape(call: Call) -> tuple[int, int]:
    order, splits = map(int, call.parameters[1:3])
    return call.inputs[0].elements, splits * (order - 1)


def _oracle_work(call: Call) -> float:
    order, splits = call.parameters[1:3]
    return _HASH_STEP_WORK * abs(call.inputs[0].elements * order * order * splits)


_ROWS = Op(
    "ngram_rows",
    _hash_cases,
    table_rows,
    output_shape=_hash_shape,
    axes=lambda call, _: [Axis("tokens", (0,), True, call.inputs[0].elements)],
    may_zero_inputs=False,
    oracle_work=_oracle_work,
)
_EMBED = replace(
    _ROWS,
    name="ngram_embed",
    cases=_embedding_cases,
    expect=embedding,
    output_shape=lambda call: (call.inputs[0].elements, call.inputs[1].elements),
    relies_on=lambda use: [*conversion_kernels(use), "vec_dot/f16", "ngram_rows/i64"],
)
OPS = (_ROWS, _EMBED)
