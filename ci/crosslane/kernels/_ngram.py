"""LongCat's n-gram embedding."""

import operator
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.kernels._arrays import Array, Floats, Ids, indexes, pointer_to, table_of
from crosslane.kernels._library import library
from crosslane.kernels._types import TypeInfo, TypeLike, types, weight_type


@dataclass(frozen=True, kw_only=True)
class NgramConfig:
    vocabulary: int
    order: int  # the longest n-gram
    splits: int  # tables for each n-gram length
    eos: int  # -1 for none
    base_rows: int

    def __post_init__(self) -> None:
        c = library().c
        limits = {
            "vocabulary": (1, 2**31 - 1),
            "order": (2, c.CL_NGRAM_MAX_ORDER),
            "splits": (1, c.CL_NGRAM_MAX_SPLITS),
            "eos": (-1, self.vocabulary - 1),
            "base_rows": (0, 2**c.CL_NGRAM_BASE_ROW_BITS),
        }
        for name, (least, most) in limits.items():
            if not least <= (value := operator.index(getattr(self, name))) <= most:
                raise ValueError(f"{name} must be from {least} to {most}, not {value}")

    @property
    def table_rows(self) -> range:
        """The row count of each table."""
        return range(self.base_rows + 1, self.base_rows + 2 * self.splits * (self.order - 1), 2)


@dataclass
class NgramState:
    """The look-back of one sequence, latest token first. A new one starts a sequence."""

    previous: tuple[int, ...] = ()


def ngram_rows(config: NgramConfig, state: NgramState, tokens: Ids) -> NDArray[np.int64]:
    """For each token, its row in each table. Advances the state."""
    lib = library()
    ids = indexes("tokens", tokens, config.vocabulary)
    rows = np.empty((len(ids), len(config.table_rows)), np.int64)
    _feed(lib.c.cl_ngram_rows, lib.ffi.new("cl_ngram_config *", asdict(config)), state, ids, rows)
    return rows


class NgramEmbedding:
    """A token embedding with its n-gram tables, both of type `type`, and their f16 projections."""

    def __init__(
        self,
        config: NgramConfig,
        type: TypeLike,
        embeddings: Array,
        tables: Sequence[Array],
        projections: Sequence[NDArray[np.float16]],
    ) -> None:
        ffi, info, count = library().ffi, weight_type(type), len(config.table_rows)
        self.config = config
        self.hidden = table_of("embeddings", embeddings, info).length
        width, rest = divmod(self.hidden, count)
        if len(tables) != count or len(projections) != count:
            raise ValueError(
                f"there must be {count} tables and as many projections, "
                f"not {len(tables)} and {len(projections)}"
            )
        if rest or not width:
            raise ValueError(f"embeddings of {self.hidden} elements do not split into {count}")
        _require_shape("embeddings", embeddings, info, config.vocabulary, self.hidden)
        for t, rows in enumerate(config.table_rows):
            _require_shape(f"tables[{t}]", tables[t], info, rows, width)
            _require_shape(f"projections[{t}]", projections[t], types()["f16"], self.hidden, width)

        self._arrays = embeddings, *tables, *projections  # C points into these
        self._pointers = ffi.new("void *[]", [pointer_to(array) for array in self._arrays])
        self._model = ffi.new("cl_ngram_model *", {"config": asdict(config)})
        self._model.hidden, self._model.table_type = self.hidden, info.id
        self._model.embeddings = self._pointers[0]
        self._model.tables = self._pointers + 1
        self._model.projections = self._pointers + 1 + count

    def embed(self, state: NgramState, tokens: Ids) -> Floats:
        """One row of `hidden` elements for each token. Advances the state."""
        ids = indexes("tokens", tokens, self.config.vocabulary)
        output = np.empty((len(ids), self.hidden), np.float32)
        _feed(library().c.cl_ngram_embed, self._model, state, ids, output)
        return output


def _require_shape(name: str, array: Array, info: TypeInfo, count: int, length: int) -> None:
    rows = table_of(name, array, info)
    if (rows.count, rows.length) != (count, length):
        raise ValueError(
            f"{name} must have {count} rows of {length} elements, not {rows.count} of {rows.length}"
        )


def _feed(function: Any, model: Any, state: NgramState, ids: Array, output: Array) -> None:
    lib = library()
    advanced = lib.ffi.new("cl_ngram_state *", {"previous": state.previous})
    lib.check(function(model, advanced, pointer_to(ids), len(ids), pointer_to(output)))
    state.previous = tuple(advanced.previous)
