"""Whether a real CPU is a target's, for commands that have no runner to ask."""

import tempfile
from dataclasses import replace
from pathlib import Path

from crosslane.config.matrix import Compiler, Target
from crosslane.guest.hardware import Hardware
from crosslane.ops.description import Description
from crosslane.support.errors import GuestError
from crosslane.support.files import write_whole
from crosslane.support.paths import native_dir
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import finish
from crosslane.toolchain.one_file import compile_file

_MAIN = r"""
int main(void) {
    fputs("{\"subject\":\"\",\"tier\":\"\",\"same_bits\":false,\"types\":{},", stdout);
    xl_describe_cpu(stdout);
    puts("}");
}
"""


def require_cpu(engine: Engine, site: Hardware, target: Target, compiler: Compiler) -> None:
    """Asks with the runner's own code, built without the target's flags."""
    site.admit(target)
    runner = native_dir() / "runner"
    asking = (runner / f"cpu/{target.arch.cmake_processor}.c").read_text()
    asking = asking.replace('#include "cpu.h"', (runner / "cpu.h").read_text())
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "cpu.c"), Path(folder, "cpu")
        source.write_text(f"#define _GNU_SOURCE\n{asking}{_MAIN}")
        built = compile_file(engine, source, replace(target, flags=()), compiler)
        write_whole(program, built, mode=0o777)
        said = finish(site.command([site.stage(program)]))
    if said.status:
        raise GuestError(
            f"{site.machine.name} does not run a program for {target.name}: {said.log}"
        )
    found = replace(Description.parse(said.text), tier=target.tier)
    if differences := found.differences(target, emulated=False):
        raise GuestError(f"{site.machine.name} is not {target.name}: {'; '.join(differences)}")
