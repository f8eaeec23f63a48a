"""The n-gram embedding against its definition, in Python's unbounded integers."""

import dataclasses
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosslane import kernels
from crosslane.kernels import NgramConfig, NgramEmbedding, NgramState, ngram_rows
from library_support import assert_same_bits, decode, product_by_dots, weights

LONGCAT = {"vocabulary": 131072, "order": 4, "splits": 4, "eos": 2, "base_rows": 78 * 131072}
LARGEST = {"vocabulary": 2**31 - 1, "order": 8, "splits": 2, "eos": 2, "base_rows": 2**32}
SMALL = {"vocabulary": 11, "order": 3, "splits": 2, "eos": 2, "base_rows": 20}
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)


def defined_rows(config, tokens):
    def back(p, k):
        return tokens[p - k] if p >= k and config.eos not in tokens[p - k : p] else 0

    def row(p, t):
        modulus, n = config.base_rows + 2 * t + 1, 2 + t // config.splits
        return sum(back(p, k) * pow(config.vocabulary, k, modulus) for k in range(n)) % modulus

    tables = range(config.splits * (config.order - 1))
    return [[row(p, t) for t in tables] for p in range(len(tokens))]


def batches(vocabulary):
    token = st.sampled_from([0, 2, vocabulary - 1]) | st.integers(0, vocabulary - 1)
    return st.lists(st.lists(token, max_size=12), min_size=1, max_size=6)


def small_arrays(name):
    config = NgramConfig(**SMALL)
    tables = [weights(name, rows, 32, seed=rows) for rows in config.table_rows]
    projections = [weights("f16", 128, 32, seed=rows) for rows in config.table_rows]
    return {"embeddings": weights(name, 11, 128), "tables": tables, "projections": projections}


def test_worked_example():
    rows = ngram_rows(NgramConfig(**LONGCAT), NgramState(), [5, 7, 2, 9, 11])
    for table, at_eos in [(0, 917506), (4, 1366176), (8, 1298960)]:
        assert rows[:, table].tolist() == [5, 655367, at_eos, 9, 1179659]


@pytest.mark.parametrize("fields", [LONGCAT, LARGEST, SMALL], ids=["longcat", "largest", "small"])
@seeded
@given(data=st.data())
def test_rows_follow_the_definition_in_any_batches(fields, data):
    config, state = NgramConfig(**fields), NgramState()
    split = data.draw(batches(config.vocabulary))
    rows = np.concatenate([ngram_rows(config, state, batch) for batch in split])
    assert rows.tolist() == defined_rows(config, list(itertools.chain(*split)))


@pytest.mark.parametrize("name", ["f16", "q8_0", "mxfp4"])
def test_embedding_follows_the_definition(name):
    config, arrays = NgramConfig(**SMALL), small_arrays(name)
    tokens = np.random.default_rng(0).integers(0, 11, 35).tolist()
    expected = decode(name, arrays["embeddings"])[tokens]
    for t, rows in enumerate(np.transpose(defined_rows(config, tokens))):
        looked_up = decode(name, arrays["tables"][t])[rows]
        expected += product_by_dots("f16", arrays["projections"][t], looked_up)
    actual = NgramEmbedding(config, name, **arrays).embed(NgramState(), tokens)
    assert_same_bits(actual, expected / np.float32(5))


@seeded
@given(split=batches(11))
def test_embedding_is_the_same_in_any_batches_beside_another_sequence(split):
    model = NgramEmbedding(NgramConfig(**SMALL), "q8_0", **small_arrays("q8_0"))
    state, other, parts = NgramState(), NgramState(), []
    for batch in split:
        parts.append(model.embed(state, batch))
        model.embed(other, [7])
    whole = model.embed(NgramState(), list(itertools.chain(*split)))
    assert_same_bits(np.concatenate(parts), whole)


def test_a_bad_token_leaves_the_state():
    config, state = NgramConfig(**SMALL), NgramState()
    ngram_rows(config, state, [4, 5])
    before = dataclasses.replace(state)
    with pytest.raises(IndexError, match="tokens holds 11"):
        ngram_rows(config, state, [6, 11])
    assert state == before != NgramState()


@pytest.mark.parametrize("field", SMALL)
def test_a_bad_configuration_names_its_field(field):
    with pytest.raises(ValueError, match=f"{field} must be from"):
        NgramConfig(**{**SMALL, field: -2})


@pytest.mark.parametrize(
    ("key", "spoil", "message"),
    [
        ("tables", lambda tables: tables[:3], "must be 4 tables"),
        ("tables", lambda tables: tables[::-1], r"tables\[0\] must have 21 rows"),
        ("projections", lambda all: [one[:64] for one in all], "must have 128 rows"),
        ("embeddings", lambda rows: rows[:10], "must have 11 rows"),
    ],
)
def test_a_table_of_the_wrong_size_is_named(key, spoil, message):
    arrays = small_arrays("q8_0")
    with pytest.raises(ValueError, match=message):
        kernels.NgramEmbedding(NgramConfig(**SMALL), "q8_0", **{**arrays, key: spoil(arrays[key])})
