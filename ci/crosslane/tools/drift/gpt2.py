"""GPT-2's forward pass, with its products by weight matrices left to the caller.

All else is done in f64 without BLAS and then rounded to f32, so that it adds no drift of its own.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from crosslane.formats.blocks import Floats, Reals
from crosslane.support.errors import InputError
from crosslane.tools.drift.checkpoint import Checkpoint

# The name of a matrix and [token, input] -> [token, output]
Multiply = Callable[[str, Floats], Floats]

LOGITS = "lm_head"
MAX_LAYERS = 200  # a runner holds 1,023 matrices
_ADVICE = "drift runs the GPT-2 family, such as distilbert/distilgpt2 and openai-community/gpt2."
# What this code implements. The first of each is the default.
_VARIANTS: dict[str, tuple[object, ...]] = {
    "activation_function": ("gelu_new", "gelu_pytorch_tanh", "gelu_fast"),
    "scale_attn_weights": (True,),
    "scale_attn_by_inverse_layer_idx": (False,),
    "add_cross_attention": (False,),
}
_DEFAULT_SIZES = {"n_embd": 768, "n_head": 12, "n_layer": 12, "n_positions": 1024}


@dataclass(frozen=True)
class Gpt2:
    layers: int
    heads: int
    epsilon: float
    tensors: dict[str, Floats]
    matrices: dict[str, Floats]  # [output, input], in the order of their use

    @property
    def context(self) -> int:
        return len(self.tensors["wpe.weight"])

    @property
    def vocabulary(self) -> int:
        return len(self.tensors["wte.weight"])


def load_gpt2(checkpoint: Checkpoint) -> Gpt2:
    config = checkpoint.config()
    sizes = _sizes(checkpoint.name, config)
    epsilon = config.get("layer_norm_epsilon", 1e-5)
    if not isinstance(epsilon, int | float) or not 0 <= epsilon < 1:
        raise InputError(f"{checkpoint.name}: layer_norm_epsilon is {epsilon!r}")
    stored = {name.removeprefix("transformer."): t for name, t in checkpoint.tensors().items()}
    if config.get("tie_word_embeddings", True) and "wte.weight" in stored:
        stored[f"{LOGITS}.weight"] = stored["wte.weight"]
    tensors, matrices = {}, {}
    for name, shape in _shapes(sizes):
        if name not in stored or stored[name].shape != shape:
            raise InputError(
                f"{checkpoint.name} has no f32, f16 or bf16 tensor {name} of shape {shape}",
                "Its weights must be those that its config.json describes.",
            )
        tensors[name] = values = stored[name]
        if not np.isfinite([values.min(), values.max()]).all():
            raise InputError(f"{checkpoint.name}: tensor {name} holds NaN or infinity")
        if len(shape) == 2 and name.startswith("h."):
            matrices[name.removesuffix(".weight")] = values.T
    matrices[LOGITS] = tensors[f"{LOGITS}.weight"]
    return Gpt2(sizes["n_layer"], sizes["n_head"], epsilon, tensors, matrices)


def _sizes(model: str, config: dict[str, Any]) -> dict[str, int]:
    if (kind := config.get("model_type")) != "gpt2":
        raise InputError(f"{model} has the unsupported architecture {kind!r}", _ADVICE)
    for key, known in _VARIANTS.items():
        if config.get(key, known[0]) not in known:
            raise InputError(f"{model} has the unsupported setting {key}={config[key]!r}", _ADVICE)
    sizes = {key: config.get(key, default) for key, default in _DEFAULT_SIZES.items()}
    sizes["vocab_size"] = config.get("vocab_size", 50257)
    for key, size in (sizes | {"n_inner": config.get("n_inner") or 1}).items():
        if type(size) is not int or size < 1:
            raise InputError(f"{model}: {key} is {size!r}, not a positive whole number")
    if sizes["n_embd"] % sizes["n_head"]:
        raise InputError(f"{model}: n_embd is no multiple of n_head")
    if sizes["n_layer"] > MAX_LAYERS:
        raise InputError(f"{model} has more than {MAX_LAYERS} layers")
    return sizes | {"n_inner": config.get("n_inner") or 4 * sizes["n_embd"]}


def _shapes(sizes: dict[str, int]) -> Iterator[tuple[str, tuple[int, ...]]]:
    width, inner = sizes["n_embd"], sizes["n_inner"]
    block = {
        "ln_1": (width,),
        "attn.c_attn": (width, 3 * width),
        "attn.c_proj": (width, width),
        "ln_2": (width,),
        "mlp.c_fc": (width, inner),
        "mlp.c_proj": (inner, width),
    }
    parts = {f"h.{i}.{name}": block[name] for i in range(sizes["n_layer"]) for name in block}
    yield "wte.weight", (sizes["vocab_size"], width)
    yield "wpe.weight", (sizes["n_positions"], width)
    for name, shape in (parts | {"ln_f": (width,)}).items():
        yield f"{name}.weight", shape
        yield f"{name}.bias", shape[-1:]
    yield f"{LOGITS}.weight", (sizes["vocab_size"], width)


class Decoder:
    """One sequence. It keeps the keys and values of the tokens that it has seen."""

    def __init__(self, model: Gpt2, multiply: Multiply) -> None:
        self._model = model
        self._multiply = multiply
        self._seen = 0
        self._memory: dict[int, Floats] = {}  # by layer: [token, key or value, head, element]

    def logits(self, tokens: list[int]) -> Floats:
        """[token, vocabulary] for the next tokens of the sequence."""
        tensors = self._model.tensors
        x = tensors["wte.weight"][tokens] + tensors["wpe.weight"][self._seen :][: len(tokens)]
        with np.errstate(all="ignore"):  # a faulty kernel may return anything
            for layer in range(self._model.layers):
                block = f"h.{layer}"
                mixed = self._linear(f"{block}.attn.c_attn", self._norm(f"{block}.ln_1", x))
                x = x + self._linear(f"{block}.attn.c_proj", self._attend(layer, mixed))
                hidden = self._linear(f"{block}.mlp.c_fc", self._norm(f"{block}.ln_2", x))
                x = x + self._linear(f"{block}.mlp.c_proj", _gelu(hidden.astype(np.float64)))
            self._seen += len(tokens)
            return self._multiply(LOGITS, self._norm("ln_f", x).astype(np.float32))

    def _linear(self, name: str, x: Reals) -> Floats:
        return self._multiply(name, x.astype(np.float32)) + self._model.tensors[f"{name}.bias"]

    def _norm(self, name: str, x: Floats) -> Reals:
        centred = x - x.mean(axis=-1, keepdims=True, dtype=np.float64)
        spread = np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + self._model.epsilon)
        gain, bias = (self._model.tensors[f"{name}.{part}"] for part in ("weight", "bias"))
        return np.asarray(centred / spread * gain + bias)

    def _attend(self, layer: int, mixed: Floats) -> Reals:
        parts = mixed.reshape(len(mixed), 3, self._model.heads, -1)
        memory = np.concatenate([self._memory.get(layer, parts[:0, 1:]), parts[:, 1:]])
        self._memory[layer] = memory
        results = []
        for visible, query in enumerate(parts[:, 0].astype(np.float64), self._seen + 1):
            keys, values = memory[:visible, 0], memory[:visible, 1]
            scores = (keys * query).sum(axis=-1, keepdims=True) / np.sqrt(query.shape[-1])
            shares = np.exp(scores - scores.max(axis=0))
            results.append((shares * values).sum(axis=0) / shares.sum(axis=0))
        return np.reshape(results, (len(mixed), -1))


def _gelu(x: Reals) -> Reals:
    return np.asarray(0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x * x * x))))
