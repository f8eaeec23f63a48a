"""One file for each architecture. Each defines ARCH, its record."""

import importlib
import pkgutil

from crosslane.arch.record import Arch as Arch

_MODULES = [importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)]
_FOUND: list[Arch] = [module.ARCH for module in _MODULES if hasattr(module, "ARCH")]
ARCHITECTURES = {arch.name: arch for arch in sorted(_FOUND, key=lambda arch: arch.elf_machine)}
FEATURES = {feature.name: feature for arch in ARCHITECTURES.values() for feature in arch.features}
GENERIC = "generic"  # the tier without SIMD code, which every architecture has
TIERS = (GENERIC, *(tier for arch in ARCHITECTURES.values() for tier in arch.tiers))
PORTABLE_ARCH = ARCHITECTURES["x86_64"]  # of the build that judges graphs, which most hosts run
NASM_ARCHITECTURE = next(arch for arch in ARCHITECTURES.values() if arch.has_nasm)
