"""Whether two object files hold the same program."""

import io
import re

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from crosslane.support.files import digest

_RELOCATION = "r_offset", "r_info_type", "r_addend"  # 32-bit Arm has the addend in the code
_WRITABLE = re.compile(r"\.s?(bss|data)(?!\.rel\.ro)")


def fingerprint(object_file: bytes) -> str:
    """A digest of the code, the data and what they refer to, without debug information."""
    elf = ELFFile(io.BytesIO(object_file))
    sections = list(elf.iter_sections())
    symbols = next(one for one in sections if isinstance(one, SymbolTableSection))
    loaded = {
        index: section
        for index, section in enumerate(sections)
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section.name != ".eh_frame"
    }

    def place(index: int) -> object:
        symbol = symbols.get_symbol(index)
        home = loaded.get(symbol["st_shndx"])
        return (home.name, symbol["st_value"]) if home else symbol.name

    parts = [section.name.encode() + section.data() for section in loaded.values()]
    for section in sections:
        if isinstance(section, RelocationSection) and section["sh_info"] in loaded:
            references = [
                (*map(one.entry.get, _RELOCATION), place(one["r_info_sym"]))
                for one in section.iter_relocations()
            ]
            parts.append(repr(references).encode())
    return digest(*parts)


def has_static_variables(object_file: bytes) -> bool:
    elf = ELFFile(io.BytesIO(object_file))
    names = [section.name for section in elf.iter_sections()]
    symbols = next(one for one in elf.iter_sections() if isinstance(one, SymbolTableSection))
    return any(
        (symbol["st_info"]["type"], symbol["st_info"]["bind"]) == ("STT_OBJECT", "STB_LOCAL")
        and _WRITABLE.match(names[symbol["st_shndx"]])
        for symbol in symbols.iter_symbols()
    )
