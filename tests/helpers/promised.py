"""What the crosslane on the path offers. As a program, it prints that for a checkout.

It uses nothing but what release 0.1 has too, which is how that release's offers were stored.
"""

import argparse
import dataclasses
import hashlib
import inspect
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import yaml

from crosslane import cli, kernels

K = 512


def commands():
    """Each command's flags, and its positional arguments by their place."""
    found = {}
    with mock.patch.object(argparse.ArgumentParser, "parse_intermixed_args", lambda own, *_: own):
        for name in cli.COMMANDS:
            actions = cli.parse([name])[1]._actions
            places = [action for action in actions if not action.option_strings]
            found[name] = {
                flag: {
                    "values": action.nargs,
                    "required": action.required and action.nargs != "*",
                    "default": str(action.default),
                    "choices": sorted(action.choices or ()),
                }
                for action in actions
                for flag in action.option_strings or [str(places.index(action))]
            }
    return found


def nox_sessions(root):
    listing = subprocess.check_output([sys.executable, "-m", "nox", "--list"], cwd=root, text=True)
    return sorted(re.findall(r"(?m)^[*-] (\S+)", listing))


def action(root):
    text = yaml.safe_load((root / "action.yml").read_text())
    inputs = {name: entry.get("default") for name, entry in text["inputs"].items()}
    return {"inputs": inputs, "outputs": sorted(text.get("outputs", ()))}


def signatures():
    """The parameters of each public function, class and method. A property has none."""
    found = {name: getattr(kernels, name) for name in kernels.__all__}
    for owner in filter(inspect.isclass, list(found.values())):
        members = inspect.getmembers(owner, lambda m: inspect.isroutine(m) or type(m) is property)
        found |= {f"{owner.__name__}.{name}": m for name, m in members if name[0] != "_"}
    return {
        name: [
            [one.name, one.kind.name, None if one.default is one.empty else repr(one.default)]
            for one in (inspect.signature(thing).parameters.values() if callable(thing) else ())
        ]
        for name, thing in found.items()
    }


def _noise(*shape):
    """Not from NumPy's generators, whose streams may change."""
    data = hashlib.shake_128(repr(shape).encode()).digest(int(np.prod(shape)))
    return np.frombuffer(data, np.uint8).reshape(shape)


def _floats(*shape):
    return (_noise(*shape).astype(np.float32) - 128) / np.float32(37)


def _weights(info, rows, k=K):
    """Without bit 6 in its odd bytes, no half float is above 2."""
    data = _noise(rows, k // info.block_elements, info.block_bytes).copy()
    data[..., 1::2] &= 0xBF
    if info.name == "mxfp4":
        data[..., 0] = 120 + data[..., 0] % 14
    return data.reshape(rows, -1).view(np.float16 if info.name == "f16" else np.uint8)


def _outputs():
    x, ids = _floats(5, K), np.array([3, 0, 18, 3, 7, 1], np.int32)
    yield from ((f"quantize {name}", kernels.quantize(name, x)) for name in ("q8_0", "q8_K"))
    yield "rms_norm", kernels.rms_norm(x, 1e-6)
    yield "soft_max", kernels.soft_max(x, 0.5)
    yield "silu", kernels.silu(x)
    for name, info in kernels.types().items():
        if info.is_weight:
            weights = _weights(info, 19)
            row = x[0] if info.activation == "f32" else kernels.quantize(info.activation, x[0])
            yield f"dequantize {name}", kernels.dequantize(name, weights)
            yield f"get_rows {name}", kernels.get_rows(name, weights, ids)
            yield f"dot {name}", kernels.dot(name, weights[0], row)
            yield f"mul_mat {name}", kernels.mul_mat(name, weights, x, threads=2)
        if info.can_repack:
            yield f"repack {name}", kernels.mul_mat(name, kernels.repack(name, weights), x)
    config = kernels.NgramConfig(vocabulary=19, order=3, splits=2, eos=7, base_rows=10)
    q8_0, f16 = kernels.types()["q8_0"], kernels.types()["f16"]
    tables = [_weights(q8_0, rows, 32) for rows in config.table_rows]
    projections = [_weights(f16, 128, 32)] * len(tables)
    model = kernels.NgramEmbedding(config, "q8_0", _weights(q8_0, 19, 128), tables, projections)
    yield "ngram_rows", kernels.ngram_rows(config, kernels.NgramState(), ids)
    yield "embed", model.embed(kernels.NgramState(), ids)


def bits():
    found = {f"type {name}": dataclasses.asdict(info) for name, info in kernels.types().items()}
    for name, output in _outputs():
        assert np.isfinite(output).all() and output.any(), name
        digest = hashlib.sha256(output.tobytes()).hexdigest()[:16]
        found[name] = {"array": f"{output.dtype}{list(output.shape)} {digest}"}
    kernels.release_threads()
    return found


if __name__ == "__main__":
    checkout = Path(sys.argv[1])
    offers = {
        "commands": commands(),
        "sessions": nox_sessions(checkout),
        "action": action(checkout),
    }
    offers |= {"signatures": signatures(), "bits": bits()}
    print(yaml.safe_dump(offers, default_flow_style=None, width=100), end="")
