"""The part of `crosslane drift` that runs on the host."""

import importlib.util
import math
import os

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from crosslane.formats import quantizers
from crosslane.support.errors import InputError
from crosslane.tools.drift import measures
from crosslane.tools.drift.checkpoint import Checkpoint
from crosslane.tools.drift.gpt2 import Decoder, load_gpt2
from crosslane.tools.drift.passage import BUNDLED_TEXT, Passage, choose_passage, read_text
from crosslane.tools.drift.weights import in_f32, quantize_model
from model_support import DISTILGPT2, write_tiny_gpt2
from support import need


@pytest.fixture
def folder(tmp_path):
    return write_tiny_gpt2(tmp_path / "tiny")


def load(name):
    checkpoint = Checkpoint(str(name))
    return load_gpt2(checkpoint), checkpoint.tokenizer()


@pytest.mark.slow
@pytest.mark.parametrize("is_real", [True, False])
def test_the_forward_pass_is_that_of_transformers(folder, is_real):
    need(all(map(importlib.util.find_spec, ["torch", "transformers"])), "torch and transformers")
    import torch
    from transformers import AutoTokenizer, GPT2LMHeadModel

    name, text = DISTILGPT2 if is_real else folder, read_text(BUNDLED_TEXT)
    model, tokenizer = load(name)
    passage = choose_passage(model, tokenizer, text, 40, 6)
    trace = measures.run_model(model, in_f32(model), passage)
    if is_real:
        assert AutoTokenizer.from_pretrained(name).encode(text)[:40] == passage.tokens

    ids = torch.tensor([passage.tokens + trace.continuation[:-1]])
    with torch.no_grad():
        expected = GPT2LMHeadModel.from_pretrained(name).eval()(ids).logits[0]
    logits = np.vstack([step["lm_head"] for step in trace.steps])
    # Both sides round each of 25 products, whose rows have up to 3072 terms.
    bound = 25 * math.sqrt(3072) * 2.0**-24 * np.abs(logits).max()
    np.testing.assert_allclose(logits, expected.numpy(), rtol=0, atol=bound)
    assert trace.continuation == expected[39:].argmax(dim=1).tolist()
    loss = torch.nn.functional.cross_entropy(expected[:40], torch.tensor(passage.followers))
    value, _ = measures.perplexity(trace.logits, passage.followers)
    assert value == pytest.approx(math.exp(loss), rel=1e-4)


def test_the_host_code_gives_the_same_bits_however_the_tokens_are_batched(folder):
    model, _ = load(folder)

    def row_by_row(name, x):
        return np.array([(model.matrices[name] * row).sum(axis=1) for row in x])

    tokens, piecewise = list(range(60, 69)), Decoder(model, row_by_row)
    pieces = [piecewise.logits(part) for part in (tokens[:5], tokens[5:6], tokens[6:])]
    assert np.array_equal(np.vstack(pieces), Decoder(model, row_by_row).logits(tokens))


def test_the_figures_of_two_known_distributions():
    p, q = np.log(np.float32([[[0.5, 0.25, 0.25]] * 2, [[0.125, 0.75, 0.125], [0.5, 0.25, 0.25]]]))
    value, error = measures.perplexity(p + 7, [0, 1])
    assert (value, error) == pytest.approx((8**0.5, 8**0.5 * math.log(2) / 2), rel=1e-5)
    divergence = 0.5 * math.log(4) + 0.25 * math.log(1 / 3) + 0.25 * math.log(2)
    assert measures.kl_divergence(p, q - 3) == pytest.approx(divergence / 2, rel=1e-5)
    assert measures.top1_agreement(p, q) == 0.5


def test_a_fault_that_only_single_tokens_meet_is_found_in_the_continuation(folder):
    model, _ = load(folder)
    sound, passage = in_f32(model), Passage([1, 2, 3, 4], [2, 3, 4, 5], 3)

    def faulty(name, x):
        return sound(name, x) + np.float32(len(x) == 1 and name == "h.1.mlp.c_fc")

    reference, trace = (measures.run_model(model, one, passage) for one in (sound, faulty))
    assert measures.first_difference(reference, trace) == (1, "h.1.mlp.c_fc")
    assert reference.digest != trace.digest


def test_weights_are_quantized_once_and_a_damaged_copy_again(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSLANE_CACHE", str(tmp_path / "cache"))
    model, _ = load(folder)
    first, calls, quantize = quantize_model(model, "q4_K"), [], quantizers.quantize
    monkeypatch.setattr(quantizers, "quantize", lambda *given: calls.append(1) or quantize(*given))
    os.truncate(next((tmp_path / "cache/weights").iterdir()), 500)
    again = quantize_model(model, "q4_K")
    assert len(calls) == 1
    assert all(np.array_equal(first[name].data, again[name].data) for name in first)


def test_half_floats_in_several_files_load(folder):
    tensors = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    for index, (name, values) in enumerate(tensors.items()):
        save_file({name: values.astype(np.float16)}, folder / f"model-{index}.safetensors")
    assert np.array_equal(load(folder)[0].matrices["lm_head"], tensors["wte.weight"].astype("f2"))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "llama"}, "unsupported architecture 'llama'\ndrift runs the GPT-2 family"),
        ({"activation_function": "relu"}, "unsupported setting activation_function"),
        ({"n_layer": 3}, "no f32, f16 or bf16 tensor h.2.ln_1.weight"),
        ({"n_layer": 10**12}, "more than 200 layers"),
        ({"n_head": 0}, "n_head is 0"),
        ({"n_head": 7}, "no multiple of n_head"),
        ({"layer_norm_epsilon": "small"}, "layer_norm_epsilon"),
        ({"tie_word_embeddings": False}, "tensor lm_head.weight"),
    ],
)
def test_a_model_that_is_not_this_gpt2_is_refused(tmp_path, config, cause):
    with pytest.raises(InputError, match=cause):
        load(write_tiny_gpt2(tmp_path / "tiny", **config))


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(folder, name):
    for size in (folder / name).stat().st_size - 1, 0:
        os.truncate(folder / name, size)
        with pytest.raises(InputError, match=f"{name} is "):
            load(folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"has no {name}"):
        load(folder)


def test_weights_that_are_not_finite_are_refused(folder):
    tensors = load_file(folder / "model.safetensors")
    tensors["h.1.mlp.c_fc.weight"][3, 4] = np.nan
    save_file(tensors, folder / "model.safetensors")
    with pytest.raises(InputError, match=r"c_fc\.weight holds NaN"):
        load(folder)


def test_the_passage_must_fit_the_text_and_the_context(folder):
    model, tokenizer = load(folder)
    short = choose_passage(model, tokenizer, "abcd", None, 4)
    assert (tokenizer.decode(short.tokens), tokenizer.decode(short.followers)) == ("abc", "bcd")
    for text, count, cause in ("", None, "has 0"), ("abcd", 4, "has 4"), ("a" * 99, 46, "context"):
        with pytest.raises(InputError, match=cause):
            choose_passage(model, tokenizer, text, count, 4)
    with pytest.raises(InputError, match="not UTF-8"):
        read_text(folder / "model.safetensors")
