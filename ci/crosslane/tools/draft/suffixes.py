"""Pair functions by the ends of their names."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from crosslane.arch import ARCHITECTURES
from crosslane.config.functions.needs import NEEDS

REFERENCES = "c", "serial", "generic", "scalar", "ref", "reference", "base", "portable"
_AVX512 = "avx512f avx512bw avx512dq avx512vl"
# Beside the needs themselves. Libraries often name a variant after a CPU.
_SUFFIXES = {
    **dict.fromkeys(("fast", "simd", "swar", "unrolled", "opt"), ""),
    **dict.fromkeys(("arm64", "asimd"), "neon"),
    **dict.fromkeys(("neonsdot", "neondot", "sdot"), "dotprod"),
    **dict.fromkeys(("v128", "v128relaxed", "simd128"), "wasm"),
    **dict.fromkeys(("avx512", "skylake"), _AVX512),
    **dict.fromkeys(
        ("ice", "icelake", "turin", "avx512_vnni"), f"{_AVX512} avx512vnni avx512vbmi2"
    ),
    **dict.fromkeys(("sapphire", "diamond"), f"{_AVX512} avx512fp16"),
    **dict.fromkeys(("sapphireamx", "graniteamx"), "amx"),
    **dict.fromkeys(("smef64", "sme2", "smehalf", "smebi32"), "sme"),
    **dict.fromkeys(("powervsx", "altivec", "vmx", "power8"), "vsx"),
    "sse": "sse2",
    "sse4": "sse41",
    "sse4_1": "sse41",
    "sse4_2": "sse42",
    "pclmulqdq": "pclmul",
    "westmere": "sse42 aes",
    "goldmont": "sha",
    "haswell": "avx2 fma f16c bmi bmi2",
    "alder": "avxvnni",
    "sierra": "avxvnniint8",
    "genoa": f"{_AVX512} avx512bf16",
    "neonhalf": "fp16",
    "neonfhm": "fp16fml",
    "neonbfdot": "bf16",
    "neonfp8": "fp8",
    "neonaes": "neon aes",
    "neonsha": "neon sha2",
    "svehalf": "sve fp16",
    "svebfdot": "sve bf16",
    "svesdot": "sve dotprod",
    "rvvhalf": "rvv zvfh",
    "rvvbf16": "zvfbfwma",
    "rvvbb": "zvbb",
    "rvvcrypto": "zvkned zvknhb",
    "loongsonasx": "lasx",
}
_NEEDS = {**{need: [need] for need in NEEDS}, **{k: v.split() for k, v in _SUFFIXES.items()}}
# These are also the names of types and of algorithms.
_AMBIGUOUS = {"aes", "bf16", "crc", "fma", "fp16", "fp8", "popcnt", "sha", "sha2", "sha3"}
_FOLDERS = {arch.family: arch.name for arch in ARCHITECTURES.values() if arch.family}


@dataclass(frozen=True)
class Family:
    name: str
    reference: str
    variants: dict[str, list[str]]  # with their needs


def families(symbols: Collection[str], own: Collection[str]) -> list[Family]:
    """If the named headers have any pairs of their `own`, those that they include are left out."""
    found = {}
    for symbol in symbols:
        stem, _, suffix = symbol.rpartition("_")
        if suffix in REFERENCES and stem not in found:
            candidates = ((f"{stem}_{end}", _NEEDS[end]) for end in _NEEDS if end not in _AMBIGUOUS)
            if variants := {name: needs for name, needs in candidates if name in symbols}:
                found[stem] = Family(stem, symbol, variants)
    named = [one for one in found.values() if one.reference in own]
    return named or [one for one in found.values() if not one.name.startswith("_")]


def needs_of_path(path: Path) -> list[str]:
    words = [*reversed(re.split(r"[_.-]", path.stem.lower())), path.parent.name.lower()]
    known = (word for word in words if _NEEDS.get(word) and word not in _AMBIGUOUS)
    folders = ([_FOLDERS[word]] for word in words if word in _FOLDERS)
    return next((_NEEDS[word] for word in known), None) or next(folders, [])
