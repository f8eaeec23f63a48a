"""The calls that a model makes for one token, as llama-bench runs it."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from crosslane.formats.gguf_file import StoredTensor
from crosslane.formats.model_header import ModelHeader
from crosslane.support.errors import InputError
from crosslane.support.words import plural, some

PREFILL, DECODE = SCENES = "prefill", "decode"
PROMPT, GENERATED = 512, 128  # tokens, in llama-bench's pp512 and tg128
ATTENTION, PRODUCT, ROUTED = "flash_attn_ext", "mul_mat", "mul_mat_id"
QUERY_TILE = 64
MAX_KINDS = 64  # of products: each type, and each remainder of a size, is traced by itself
_MAX_HEAD_SIZE = 1024
_CACHE_TYPE, _CACHE_BYTES = "f16", 2
_EMBEDDINGS, _HEAD = "token_embd.weight", "output.weight"
# Rows of these are looked up, or they slide over their input.
_NO_PRODUCT = re.compile(r".*(embd|token_types|conv|norm|rel_b|lerp|tokenizer|\.nextn\.).*")
_IN_A_LAYER = re.compile(r"blk\.(\d{1,9})\.(.*)", re.S)


@dataclass(frozen=True)
class DecoderSteps:
    """What a decoder does between its products."""

    norm: str = "rms_norm"
    activation: str = "swiglu"
    has_rope: bool = True


_LIKE_LLAMA = (
    *("llama", "mistral3", "phi3", "olmo2", "olmoe", "smollm3", "granite", "granitemoe"),
    *("qwen2", "qwen2moe", "qwen3", "qwen3moe"),
)
FAMILIES = dict.fromkeys(_LIKE_LLAMA, DecoderSteps()) | {
    "gemma": DecoderSteps(activation="geglu"),
    "gpt2": DecoderSteps("norm", "gelu", has_rope=False),
}


@dataclass(frozen=True)
class Work:
    """A product has m rows of k, by n. Attention has heads of k, m keys, and n queries at once.

    Any other operation works on k elements.
    """

    op: str
    type: str
    k: int
    m: int = 1
    n: int = 1
    calls: float = 1  # for one token
    memory_bytes: float = 0  # of weights and of the cache, for one token


@dataclass(frozen=True)
class TokenPlan:
    header: ModelHeader
    context: int  # tokens that are in the cache beforehand
    works: dict[str, list[Work]]  # by scene
    left_out: list[str]

    @property
    def types(self) -> set[str]:
        """Of the weights that its layers multiply."""
        found = {one.type for one in self.works[DECODE] if one.op in (PRODUCT, ROUTED)}
        return found - {"f32"} or found


def plan_model(header: ModelHeader, context: int) -> TokenPlan:
    header = _without_drafting(header)
    matrices = list(_matrices(header))
    known = [one for one in matrices if one.block]
    if not known:
        raise InputError(f"{header.paths[0]}: it has no weight matrix of a known type")
    kinds = {(one.type, one.shape[0] % 256, one.shape[1] % 32, len(one.shape)) for one in known}
    if len(kinds) > MAX_KINDS:
        raise InputError(f"{header.paths[0]}: it has over {MAX_KINDS} kinds of matrices")
    unknown = Counter(one.type for one in matrices if not one.block)
    left_out = [
        f"{plural(count, 'tensor')} of {kind}, which the gguf package does not know"
        for kind, count in unknown.items()
    ]
    family = FAMILIES.get(header.architecture)
    sizes = _Sizes.of(header) if family else None
    works = {
        scene: [_product(header, one, scene, sizes.layers if sizes else 0) for one in known]
        for scene in SCENES
    }
    if family and sizes:
        for scene in SCENES:
            works[scene] += [*_attention(sizes, scene, context), *_rows(header, family, sizes)]
        left_out.append("looking up embeddings, routing experts, sampling and building the graph")
    else:
        name = header.architecture[:40]
        why = "its sizes are missing or unusual" if family else "crosslane does not know its graph"
        which = f"the architecture is '{name}', and {why}" if name else "it names no architecture"
        left_out.append(f"all but the matrix products, since {which}")
        others = {_kind(one) for one in header.tensors if one.rows > 1} - {*map(_kind, matrices)}
        if others := others - {_EMBEDDINGS}:
            left_out.append(f"the tensors {some(sorted(others))}, which are taken for no products")
    return TokenPlan(header, context, works, left_out)


def _without_drafting(header: ModelHeader) -> ModelHeader:
    """The last layers may only draft further tokens, and llama-bench does not run those."""
    layers = header.number("block_count") - header.number("nextn_predict_layers")
    if not 0 < layers < header.number("block_count"):
        return header
    places = ((one, _IN_A_LAYER.fullmatch(one.name)) for one in header.tensors)
    return replace(
        header,
        settings={**header.settings, f"{header.architecture}.block_count": layers},
        tensors=tuple(one for one, inner in places if not inner or int(inner[1]) < layers),
    )


def _kind(tensor: StoredTensor) -> str:
    return inner[2] if (inner := _IN_A_LAYER.fullmatch(tensor.name)) else tensor.name


def _matrices(header: ModelHeader) -> Iterator[StoredTensor]:
    by_name = {one.name: one for one in header.tensors if len(one.shape) > 1 and all(one.shape)}
    for one in by_name.values():
        is_weight = not one.name.endswith(".bias") and not _NO_PRODUCT.fullmatch(one.name)
        if is_weight and one.shape[1] > 1 and math.prod(one.shape[3:]) == 1:
            yield one
    if _HEAD not in by_name and _EMBEDDINGS in by_name:  # the two are tied
        yield replace(by_name[_EMBEDDINGS], name=_HEAD)


def _product(header: ModelHeader, tensor: StoredTensor, scene: str, layers: int) -> Work:
    (k, m), planes = tensor.shape[:2], math.prod(tensor.shape[2:])
    tokens = n = PROMPT if scene == PREFILL else 1
    # Of a prompt, only the last token goes past the last layer's attention.
    if tensor.name == _HEAD or tensor.name.startswith(f"blk.{layers - 1}.ffn_"):
        n = 1
    op, used = PRODUCT, header.number("expert_used_count")
    if planes > 1 and "_exps" in tensor.name:
        routed = n * min(used or planes, planes)
        op, planes = ROUTED, min(planes, routed)
        n = round(routed / planes)
    return Work(op, tensor.type, k, m, n, planes / tokens, planes * m * tensor.row_bytes / tokens)


@dataclass(frozen=True)
class _Sizes:
    layers: int
    width: int
    heads: int
    key_heads: int
    head_size: int

    @staticmethod
    def of(header: ModelHeader) -> "_Sizes | None":
        keys = "block_count", "embedding_length", "attention.head_count"
        layers, width, heads = map(header.number, keys)
        if not (layers and width and heads):
            return None
        head_size = header.number("attention.key_length") or width // heads
        key_heads = header.number("attention.head_count_kv") or heads
        is_usual = 0 < head_size <= _MAX_HEAD_SIZE
        return _Sizes(layers, width, heads, key_heads, head_size) if is_usual else None


def _attention(sizes: _Sizes, scene: str, context: int) -> Iterator[Work]:
    """Queries see half of the new tokens on average, and a prompt's go a tile at a time."""
    key_bytes = 2 * sizes.layers * sizes.key_heads * sizes.head_size * _CACHE_BYTES
    heads = sizes.layers * sizes.heads
    if scene == PREFILL:
        keys, n = context + (PROMPT + QUERY_TILE) // 2, QUERY_TILE
        read = key_bytes * (context + PROMPT) / PROMPT
    else:
        keys, n = context + GENERATED // 2, 1
        read = key_bytes * keys
    yield Work(ATTENTION, _CACHE_TYPE, sizes.head_size, keys, n, heads / n, read)
    yield Work("set_rows", _CACHE_TYPE, 2 * sizes.key_heads * sizes.head_size, calls=sizes.layers)


def _rows(header: ModelHeader, family: DecoderSteps, sizes: _Sizes) -> Iterator[Work]:
    used = header.number("expert_used_count") or 1
    heads = {"attn_q_norm.weight": sizes.heads, "attn_k_norm.weight": sizes.key_heads}
    for tensor in header.tensors:
        k, kind = tensor.shape[0], _kind(tensor)
        if kind.endswith("norm.weight"):
            calls = heads.get(kind, 1) if k == sizes.head_size else 1
            yield from (Work(op, "f32", k, calls=calls) for op in (family.norm, "mul"))
        elif kind.endswith(".bias"):
            yield Work("add", "f32", k)
        elif kind.startswith("ffn_down"):
            yield Work(family.activation, "f32", k, calls=used if "_exps" in kind else 1)
    yield Work("add", "f32", sizes.width, calls=2 * sizes.layers)
    if family.has_rope:
        rotated = (sizes.heads + sizes.key_heads) * sizes.head_size
        yield Work("rope", "f32", rotated, calls=sizes.layers)
