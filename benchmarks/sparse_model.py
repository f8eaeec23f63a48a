"""GGUF files with the header of a llama model, and a hole for its weights."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np


@dataclass(frozen=True)
class Llama:
    type: str
    width: int = 512
    inner: int = 1024
    layers: int = 2
    heads: int = 8
    vocabulary: int = 2048
    head_type: str = ""
    experts: int = 0  # of which a token uses two
    architecture: str = "llama"

    def tensors(self) -> Iterator[tuple[str, str, tuple[int, ...]]]:
        """The length of a row comes last."""
        width, planes = self.width, (self.experts,) if self.experts else ()
        routed = "_exps" if self.experts else ""
        yield "token_embd", self.type, (self.vocabulary, width)
        yield "output", self.head_type or self.type, (self.vocabulary, width)
        yield "output_norm", "f32", (width,)
        for layer in range(self.layers):
            yield from ((f"blk.{layer}.{name}_norm", "f32", (width,)) for name in ("attn", "ffn"))
            for name in "q", "k", "v", "output":
                yield f"blk.{layer}.attn_{name}", self.type, (width, width)
            for name in "gate", "up", "down":
                shape = (width, self.inner) if name == "down" else (self.inner, width)
                yield f"blk.{layer}.ffn_{name}{routed}", self.type, (*planes, *shape)

    def write(self, path: Path, tensors_in_a_part: int = 0) -> Path:
        """Returns the first file."""
        writer = gguf.GGUFWriter(path, self.architecture, split_max_tensors=tensors_in_a_part)
        writer.add_block_count(self.layers)
        writer.add_embedding_length(self.width)
        writer.add_head_count(self.heads)
        writer.add_feed_forward_length(self.inner)
        writer.add_context_length(8192)
        writer.add_layer_norm_rms_eps(1e-5)
        writer.add_tokenizer_model("none")
        writer.add_vocab_size(self.vocabulary)
        writer.add_expert_count(self.experts)
        writer.add_expert_used_count(2 if self.experts else 0)
        for name, kind, shape in self.tensors():
            stored = gguf.GGMLQuantizationType[kind.upper()]
            size = int(np.prod(gguf.quant_shape_to_byte_shape(shape, stored)))
            writer.add_tensor_info(f"{name}.weight", shape, np.dtype(np.float32), size, stored)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        parts = writer.format_shard_names(path)
        writer.close()
        for part, tensors in zip(parts, writer.tensors, strict=True):
            data = sum(one.nbytes + writer.data_alignment for one in tensors.values())
            os.truncate(part, part.stat().st_size + data)
        return parts[0]
