"""Models for the tests: distilgpt2, a tiny GPT-2, GGUF files, and a kernel that spoils them."""

import json
from pathlib import Path

import numpy as np
from gguf import GGMLQuantizationType, GGUFWriter
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file

from support import copy_library

DISTILGPT2 = "distilbert/distilgpt2"


def distilgpt2_weights():
    return Path(hf_hub_download(DISTILGPT2, "model.safetensors"))


def write_tiny_gpt2(folder, **config):
    """Random weights, and a token for each byte. No size is a whole number of q6_K blocks."""
    width, inner, layers, context, vocabulary = 96, 384, 2, 48, 261
    rng = np.random.default_rng(0)
    block = {"ln_1": [width], "ln_2": [width], "mlp.c_fc": [width, inner]}
    block |= {"attn.c_attn": [width, 3 * width], "attn.c_proj": [width, width]}
    block |= {"mlp.c_proj": [inner, width]}
    parts = {f"h.{layer}.{name}": block[name] for layer in range(layers) for name in block}
    parts |= {"ln_f": [width], "wte": [vocabulary, width], "wpe": [context, width]}
    tensors = {}
    for name, shape in parts.items():
        tensors[f"{name}.weight"] = rng.normal("ln_" in name, 0.1, shape).astype(np.float32)
        if name not in ("wte", "wpe"):
            tensors[f"{name}.bias"] = rng.normal(0, 0.1, shape[-1]).astype(np.float32)
    folder.mkdir()
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    sizes = {"n_embd": width, "n_head": 4, "n_layer": layers, "n_positions": context}
    config = {"model_type": "gpt2", "vocab_size": vocabulary, **sizes, **config}
    (folder / "config.json").write_text(json.dumps(config))

    tokenizer = json.loads(Path(hf_hub_download(DISTILGPT2, "tokenizer.json")).read_text("utf-8"))
    single_bytes = {word: id_ for word, id_ in tokenizer["model"]["vocab"].items() if id_ < 256}
    tokenizer["model"] |= {"vocab": single_bytes, "merges": []}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer | {"added_tokens": []}))
    return folder


def write_gguf(path, tensors, vocabulary=("a", "b")):
    """`tensors` maps names to a type and its bytes."""
    writer = GGUFWriter(path, "gpt2")
    writer.add_token_list(list(vocabulary))
    writer.add_token_types([1] * len(vocabulary))
    for name, (kind, data) in tensors.items():
        writer.add_tensor(name, data, raw_dtype=GGMLQuantizationType[kind.upper()])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def library_with_faulty_dot(folder, result):
    """The AVX2 q6_K dot product returns `result`, a C expression of `right` and `n`."""
    library = copy_library(folder)
    install = library / "kernels/x86/install.c"
    planted = f"""
static cl_dot_fn *sound_dot;

static float faulty_dot(const void *x, const void *y, int64_t n) {{
    float right = sound_dot(x, y, n);
    return {result};
}}

void cl_install_avx2(cl_kernels *kernels) {{
    install_sound(kernels);
    sound_dot = kernels->dot[CL_Q6_K].run;
    CL_INSTALL(kernels->dot[CL_Q6_K], faulty_dot);
    static cl_panels never_filled; // so that a prompt takes the dot product too
    never_filled = *kernels->panels[CL_Q6_K];
    never_filled.columns = 1 << 10;
    kernels->panels[CL_Q6_K] = &never_filled;
}}
"""
    sound = install.read_text().replace("void cl_install_avx2", "static void install_sound")
    install.write_text(sound + planted)
    return library
