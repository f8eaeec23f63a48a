"""`crosslane test --gguf`"""

import os
import struct
import tracemalloc

import numpy as np
import pytest
from gguf import GGUFReader
from safetensors import safe_open

from crosslane.formats.blocks import as_bytes, decode, encode
from crosslane.formats.model_sample import sample_model
from crosslane.formats.quantizers import quantize
from crosslane.support.errors import InputError
from model_support import distilgpt2_weights, library_with_faulty_dot, write_gguf
from support import crosslane, failed_cases, run_test

TYPES = ("f16", "q8_0", "q6_K", "iq4_nl", "mxfp4", "q4_0", "q4_K", "q5_K", "iq4_xs")
F16, Q8_0 = 1, 8


@pytest.fixture(scope="module")
def distilgpt2_gguf(tmp_path_factory):
    """Rows of each of its matrices, with the types dealt out among them."""
    tensors = {}
    with safe_open(distilgpt2_weights(), "np") as model:
        names = [name for name in model.offset_keys() if name.endswith(".weight")]
        matrices = [name for name in names if len(model.get_slice(name).get_shape()) == 2]
        for index, name in enumerate(matrices):
            part, kind = model.get_slice(name), TYPES[index % len(TYPES)]
            rows = part[:, :128].T if ".h." in name else part[:128]
            tensors[name] = kind, quantize(kind, rows)
        tensors["ln_f.weight"] = "f32", as_bytes(model.get_tensor("transformer.ln_f.weight")[None])
    return write_gguf(tmp_path_factory.mktemp("gguf") / "distil gpt2 é.gguf", tensors)


def matrix(kind, rows=20, scale=1.0):
    values = np.random.default_rng(rows).normal(0, scale, (rows, 256))
    return kind, quantize(kind, values.astype(np.float32))


def text(content):
    return struct.pack("<Q", len(content)) + content


def entry(name, shape, kind, offset=0):
    return text(name) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, offset)


def header(tensors=0, keys=0):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys)


def by_hand(path, *entries, data=b""):
    start = header(len(entries)) + b"".join(entries)
    path.write_bytes(start + bytes(-len(start) % 32) + data)
    return path


def test_distilgpt2_passes_on_the_default_targets(distilgpt2_gguf, tmp_path):
    _, results = run_test(tmp_path, "--gguf", distilgpt2_gguf, "-k", "model", expect=0)
    assert len(results["targets"]) == 4
    digests = set()
    for run in results["targets"].values():
        assert {case["verdict"] for case in run["cases"]} <= {"exact", "within"}
        for op in "vec_dot", "mul_mat", "dequantize":
            assert {case["type"] for case in run["cases"] if case["op"] == op} == set(TYPES)
        digests.add(frozenset((case["id"], case["digest"]) for case in run["cases"]))
    assert len(digests) == 1


def test_a_planted_fault_fails_on_the_models_weights(distilgpt2_gguf, tmp_path):
    library = library_with_faulty_dot(tmp_path, "n >= 768 ? right * 1.01f : right")
    arguments = "x86-avx2", "--kernels", library, "--gguf", distilgpt2_gguf, "-k", "model"
    _, results = run_test(tmp_path / "out", *arguments, expect=1)
    assert {case["type"] for case in failed_cases(results, "x86-avx2")} == {"q6_K"}


def test_samples_are_seeded_rows_of_matrices(distilgpt2_gguf):
    stored = {tensor.name[-36:]: tensor.data for tensor in GGUFReader(distilgpt2_gguf).tensors}
    samples = sample_model(distilgpt2_gguf, 1)
    assert {sample.type for sample in samples} == set(TYPES)
    for sample, again in zip(samples, sample_model(distilgpt2_gguf, 1), strict=True):
        assert {bytes(row) for row in sample.rows} <= {bytes(row) for row in stored[sample.name]}
        assert np.array_equal(sample.rows, again.rows)
    assert not np.array_equal(samples[0].rows, sample_model(distilgpt2_gguf, 2)[0].rows)


@pytest.mark.parametrize("shape", [(4096, 5 * 2**20), (20 * 2**30,)])
def test_of_a_40_gb_file_only_the_sample_is_read(tmp_path, shape):
    path = by_hand(tmp_path / "large.gguf", entry(b"large", shape, F16))
    os.truncate(path, path.stat().st_size + 40 * 2**30)
    tracemalloc.start()
    (sample,) = sample_model(path, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sample.rows.nbytes >= 2**16 and peak < 2**23


def test_a_real_vocabulary_is_stepped_over(tmp_path):
    words = [f"word{index}" for index in range(150_000)]
    path = write_gguf(tmp_path / "words.gguf", {"w": matrix("q8_0", 16)}, words)
    assert np.array_equal(sample_model(path, 0)[0].rows, matrix("q8_0", 16)[1])


def test_a_file_cut_anywhere_is_refused(tmp_path):
    path = write_gguf(tmp_path / "cut.gguf", {"a": matrix("q8_0", 2), "b": matrix("q8_0", 4)})
    for size in reversed(range(path.stat().st_size)):
        os.truncate(path, size)
        with pytest.raises(InputError, match=r"cut\.gguf: (truncated|the file is empty)"):
            sample_model(path, 0)


def test_a_damaged_header_gives_samples_or_a_cause(tmp_path):
    path = write_gguf(tmp_path / "damaged.gguf", {"a": matrix("q8_0", 2), "b": matrix("f16", 2)})
    sound, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(1000):
        damaged = bytearray(sound)
        damaged[rng.integers(288)] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            assert sample_model(path, 0)
        except InputError:
            refused += 1
    assert 100 < refused < 900


KEY = header(keys=1) + text(b"key")
MALFORMED = {
    "not a GGUF file": b"PK\3\4" + bytes(40),
    "big-endian": b"GGUF" + struct.pack(">IQQ", 3, 1, 1),
    "version 1": b"GGUF" + struct.pack("<III", 1, 1, 1),
    "tensors, and a file may have": header(tensors=2**63),
    "keys, and a file may have": header(keys=2**40),
    "strings, and a file may have": KEY + struct.pack("<IIQ", 9, 8, 2**40),
    "ends inside its header": KEY + struct.pack("<IIQ", 9, 4, 2**62),
    "nested deeper": KEY + struct.pack("<I", 9) + struct.pack("<IQ", 9, 1) * 2000,
    "unknown type 77": KEY + struct.pack("<I", 77),
    "power of two": header(keys=1) + text(b"general.alignment") + struct.pack("<II", 4, 0),
    "9 dimensions": header(1) + entry(b"w", (1,) * 9, F16),
    "not whole q8_0 blocks": header(1) + entry(b"w", (33, 2), Q8_0),
    "tensor 'w' needs": header(1) + entry(b"w", (2**63, 2**63), F16),
    "no usable weights among its 0": header(),
    "no usable weights among its 1": header(1) + entry(b"w", (0, 2**63), F16) + bytes(64),
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_file_is_refused_with_its_cause(tmp_path, cause):
    (tmp_path / "bad.gguf").write_bytes(MALFORMED[cause])
    with pytest.raises(InputError, match=rf"bad\.gguf: .*{cause}"):
        sample_model(tmp_path / "bad.gguf", 0)


def test_what_is_no_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in ("pipe", "not a regular"), (".", "not a regular"), ("gone", "No such file"):
        with pytest.raises(InputError, match=cause):
            sample_model(tmp_path / name, 0)


def test_an_unknown_type_is_left_out_with_a_note(tmp_path, capsys):
    entries = entry(b"new", (64, 2), 200), entry(b"old", (16, 2), F16)
    path = by_hand(tmp_path / "new.gguf", *entries, data=bytes(range(64)))
    assert [sample.name for sample in sample_model(path, 0)] == ["old"]
    assert "unknown to the gguf package: type 200" in capsys.readouterr().err


def test_a_model_that_the_subject_cannot_multiply_is_no_pass(tmp_path):
    norm = "f16", encode("f16", np.ones((1, 256)))[0]
    path = write_gguf(tmp_path / "other.gguf", {"w": matrix("q5_1"), "norm": norm})
    done = crosslane("test", "x86-avx2", "--gguf", path, "--out", tmp_path / "out", expect=2)
    assert "other.gguf: no usable weights" in done.stderr and "multiply q5_1" in done.stderr


def test_odd_names_and_weights_raise_no_false_alarm(tmp_path):
    spoilt = decode(*matrix("f16", 8))
    spoilt[:3, 5] = np.nan, np.inf, -np.inf
    every_exponent = matrix("mxfp4", 16)[1]
    every_exponent[:, ::17] = np.linspace(0, 255, 16).astype(np.uint8)[:, None]
    tensors = {
        "a b": ("f16", encode("f16", spoilt)),
        "a/b": ("f16", encode("f16", np.full((3, 7), 65504))),
        "A]B": ("f16", encode("f16", np.full((2, 32), np.nan))),
        "": ("mxfp4", every_exponent),
        "$(x)\x1b[2J 模型": matrix("q6_K", 3, scale=1e7),
        "experts": ("q8_0", matrix("q8_0", 20, scale=1e-6)[1].reshape(4, 5, -1)),
        "foreign": matrix("q5_1"),
    }
    path = write_gguf(tmp_path / "odd.gguf", tensors)
    arguments = "x86-avx2", "--gguf", path, "-k", "model"
    done, results = run_test(tmp_path / "out", *arguments, expect=0)
    assert "left out 3 of 8 sampled rows" in done.stderr and "multiply q5_1" in done.stderr
    cases = results["targets"]["x86-avx2"]["cases"]
    assert sum(case["op"] == "vec_dot" for case in cases) == 5
