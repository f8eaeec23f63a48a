"""Pair functions by their names, in upper or lower case."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from crosslane.arch import ARCHITECTURES, NASM_ARCHITECTURE
from crosslane.config.functions.needs import NEEDS

REFERENCES = (
    "c",
    "serial",
    "generic",
    "scalar",
    "ref",
    "reference",
    "base",
    "portable",
    "plain",
    "naive",
    "default",
    "fallback",
)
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
    **{suffix: arch.name for arch in ARCHITECTURES.values() for suffix in arch.suffixes},
    **dict.fromkeys(("neonv8", "neon64", "armv8"), "neon"),
    "rvvseg": "rvv",
    "rva22v": "rvv zba zbb zbs",
    "rva23": "rvv zvbb",
    **dict.fromkeys(("clmul", "pclmulqdq"), "pclmul"),
    "aesni": "aes",
    "shani": "sha",
    "fma3": "fma",
    "avx2fma": "avx2 fma",
    "avx512icl": f"{_AVX512} avx512vnni avx512vbmi2",
    "sse": "sse2",
    "sse4": "sse41",
    "sse4_1": "sse41",
    "sse4_2": "sse42 popcnt",  # which is all that some such variants use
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
_FOREIGN = {"msa", "mmi", "mips", "mips32", "mipsdspr2", "dspr2", "orc", "mmx", "xop", "fma4"}
_ALIGNED, _ANY = {"a", "aligned"}, {"any"}
_MODIFIERS = {*_ALIGNED, *_ANY, "u", "unaligned"}
_WITH_A_TAIL = re.compile(r"neon(?:v7|asm)?|rvv|sve2?|avx512|avx2|avx|sse2")  # as in neonpipeline
_FOLDERS = {arch.family: arch.name for arch in ARCHITECTURES.values() if arch.family}
Words = tuple[str, ...]


@dataclass(frozen=True)
class NamedVariant:
    symbol: str
    needs: frozenset[str] | None  # None if no target can ever have its CPU
    is_aligned: bool = False
    takes_any_size: bool = False  # its name says so, so others of the library may not


@dataclass
class NamedFamily:
    name: str
    reference: str
    variants: list[NamedVariant] = field(default_factory=list)


def words_of(symbol: str) -> Words:
    """A CPU may follow in capitals with no _ before it."""
    parted = re.sub(r"(?<=[a-z])(?=(SSS?E|AVX|NEON|SVE|RVV|Sse|Avx|Neon|Sve|Rvv)\w*$)", "_", symbol)
    return tuple(parted.lower().split("_"))


def _needs_of(words: Words) -> frozenset[str] | None:
    """If they start with a CPU."""
    needs: set[str] = set()
    at, has_cpu = 0, False
    while at < len(words):
        pair, word = "_".join(words[at : at + 2]), words[at]
        stem = tail[0] if (tail := _WITH_A_TAIL.match(word)) else word
        known = next((one for one in (pair, word, stem) if one in _NEEDS), None)
        if not has_cpu and (known is None or known in _AMBIGUOUS):
            return None
        needs.update(_NEEDS.get(known or "", ()))
        at, has_cpu = at + (1 + known.count("_") if known else 1), True
    return frozenset(needs) if has_cpu else None


def _variant(symbol: str, words: Words) -> NamedVariant | None:
    """`words` stand where its reference has a word such as c."""
    cpu = tuple(word for word in words if word not in _MODIFIERS)
    marks = bool(_ALIGNED.intersection(words)), bool(_ANY.intersection(words))
    if cpu and cpu[0] in _FOREIGN:
        return NamedVariant(symbol, None)
    needs = frozenset[str]() if cpu and cpu[0] in REFERENCES else _needs_of(cpu)
    return None if needs is None else NamedVariant(symbol, needs, *marks)


def _splits(words: Words) -> Iterator[tuple[Words, Words, Words]]:
    """Into what stands before a CPU, that, and what follows it. The longest stem comes first."""
    for stop in reversed(range(1, len(words) + 1)):
        yield from ((words[:at], words[at:stop], words[stop:]) for at in reversed(range(stop)))


def families(symbols: Collection[str]) -> tuple[list[NamedFamily], list[str]]:
    """With the variants that have no reference."""
    found: dict[tuple[Words, Words], NamedFamily] = {}
    worded = {symbol: words_of(symbol) for symbol in symbols}
    for symbol, words in sorted(worded.items(), key=lambda one: len(one[1])):
        for before, own, after in _splits(words):
            is_plain = own[-1] in REFERENCES and _MODIFIERS.issuperset(own[:-1])
            if is_plain and (before or after) and not _MODIFIERS.intersection(before[-1:]):
                parts = symbol.rpartition(":")[2].split("_")
                name = "_".join([*parts[: len(before)], *parts[len(before) + len(own) :]])
                found.setdefault((before, after), NamedFamily(name or symbol, symbol))
    references, bare = {one.reference for one in found.values()}, {w: s for s, w in worded.items()}
    orphans = []
    for symbol, words in worded.items():
        readings = [(b, v, a) for b, own, a in _splits(words) if (v := _variant(symbol, own))]
        at_end = [(b, v, a) for b, v, a in readings if b and not a and v.needs != frozenset()]
        if at_end and not any((b, a) in found for b, _, a in readings):
            before, _, after = at_end[-1]
            if plain := bare.get(before):  # the name alone may be the reference
                found[before, after] = NamedFamily(plain.rpartition(":")[2], plain)
        fitting = [(found[b, a], v) for b, v, a in readings if (b, a) in found]
        if fitting and fitting[0][0].reference != symbol:
            fitting[0][0].variants.append(fitting[0][1])
        elif at_end and symbol not in references:
            orphans.append(symbol)
    order = {symbol: at for at, symbol in enumerate(symbols)}
    paired = sorted(
        (one for one in found.values() if one.variants), key=lambda f: order[f.reference]
    )
    return paired, orphans


def needs_of_switch(macro: str) -> frozenset[str] | None:
    """Of a macro like LV_HAVE_AVX2. None if its name does not say that it turns code on."""
    words = words_of(re.sub(r"_(ASM|INTR\w*|OPT|SIMD|ENABLED?|SUPPORT(ED)?)$", "", macro))
    if {"no", "disable", "disabled", "without", "omit", "force", "h"}.intersection(words):
        return None
    if words[1:] and words[-1] in REFERENCES[1:]:
        return frozenset()
    if words[-1] == "mmx":  # code for SSE may ask for it too
        return frozenset({"sse2"})
    ends = ("_".join(words[at:]) for at in range(len(words)))
    return next((frozenset(_NEEDS[end]) for end in ends if _NEEDS.get(end)), None)


def needs_of_path(path: Path) -> list[str]:
    words = [*reversed(re.split(r"[_.-]", path.stem.lower())), path.parent.name.lower()]
    known = (word for word in words if _NEEDS.get(word) and word not in _AMBIGUOUS)
    folders = ([_FOLDERS[word]] for word in words if word in _FOLDERS)
    plain = [NASM_ARCHITECTURE.name] if path.suffix == ".asm" else []
    return next((_NEEDS[word] for word in known), None) or next(folders, plain)
