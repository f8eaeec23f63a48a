"""The LongCat n-gram embedding: the hash with the model's moduli, the rest with small tables."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import as_bytes
from crosslane.ops.call import Output, Tensor
from crosslane.ops.cases import weights
from crosslane.ops.cases.case import Case, Source
from crosslane.ops.description import TypeInfo

_EOS = 2
_REAL_VOCABULARY, _REAL_BASE_ROWS = 131072, 78 * 131072
_SMALL_VOCABULARY, _SMALL_BASE_ROWS = 6, 11
_F16 = TypeInfo("f16", 1, 2, "f32", frozenset())


def _tokens(source: Source, vocabulary: int, count: int) -> Tensor:
    tokens = source.rng.integers(0, vocabulary, (1, count), np.int32)
    special = source.rng.choice([_EOS, _EOS, 0, vocabulary - 1], tokens.shape).astype(np.int32)
    tokens = np.where(source.rng.random(tokens.shape) < 0.3, special, tokens)
    return Tensor.of("tokens", "i32", as_bytes(tokens))


def _hash_case(info: TypeInfo, order: int, splits: int, batch: int) -> Case:
    count = 61

    def recipe(source: Source) -> tuple[tuple[Tensor, ...], Output]:
        rows = Output.of("i64", count, splits * (order - 1))
        return (_tokens(source, _REAL_VOCABULARY, count),), rows

    dimensions = {"k": count, "order": order, "splits": splits, "batch": batch}
    parameters = _REAL_VOCABULARY, order, splits, _EOS, _REAL_BASE_ROWS, batch
    return Case("ngram_rows", info, "real-moduli", dimensions, recipe, parameters)


def _embedding_case(info: TypeInfo, width: int, order: int, splits: int, batch: int) -> Case:
    count = 5
    tables = splits * (order - 1)
    hidden = tables * width

    def recipe(source: Source) -> tuple[tuple[Tensor, ...], Output]:
        def matrix(name: str, kind: TypeInfo, m: int, k: int) -> Tensor:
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


def ngram_cases(info: TypeInfo) -> Iterator[Case]:
    if "ngram_rows" in info.offers:
        for order, splits in (4, 4), (2, 1), (3, 2), (8, 1):
            yield from (_hash_case(info, order, splits, batch) for batch in (1, 2, 3, 7, 61))
    if "ngram_embed" in info.offers:
        yield _embedding_case(info, max(info.block, 9), 2, 1, 5)
        if info.block <= 32:
            yield _embedding_case(info, 33 if info.block == 1 else 32, 3, 2, 2)
        if info.block == 1:
            yield from (_embedding_case(info, 5, 4, 4, batch) for batch in (1, 3))
