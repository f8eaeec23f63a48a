"""Models for the tests: distilgpt2, GGUF files, and a kernel that spoils them."""

from pathlib import Path

from gguf import GGMLQuantizationType, GGUFWriter
from huggingface_hub import hf_hub_download

from support import copy_library

DISTILGPT2 = "distilbert/distilgpt2"


def distilgpt2_weights():
    return Path(hf_hub_download(DISTILGPT2, "model.safetensors"))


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
}}
"""
    sound = install.read_text().replace("void cl_install_avx2", "static void install_sound")
    install.write_text(sound + planted)
    return library
