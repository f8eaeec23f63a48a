"""Make a job's machine ready: the sandbox, and the keys of its caches."""

import os
import platform
import subprocess
from pathlib import Path

from crosslane.cmake import needs_llvm
from crosslane.engines.base import listed_packages
from crosslane.engines.rootfs import existing_root
from crosslane.files import digest_of
from crosslane.matrix import load_matrix
from crosslane.paths import cache_dir
from crosslane.subjects import Subject, load_ggml, load_library
from crosslane.workflow.inputs import Inputs

_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


def allow_sandbox(switch: Path = _APPARMOR_SWITCH) -> None:
    """Ubuntu 24.04 forbids bubblewrap. Lift that only on a machine that ends with the job."""
    is_disposable = os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted"
    if is_disposable and switch.exists() and switch.read_text().strip() == "1":
        # If this fails, the engine names the cause.
        subprocess.run(["sudo", "-n", "sysctl", f"kernel.{switch.name}=0"], check=False)


def subject_of(inputs: Inputs) -> Subject:
    return load_library(Path(inputs.kernels)) if inputs.kernels else load_ggml(Path(inputs.ggml))


def _groups(inputs: Inputs) -> tuple[str, ...]:
    """The same in every shard, since only the first one saves."""
    compiler = load_matrix(inputs.matrix_path).compiler(inputs.compiler)
    return ("core", "llvm") if inputs.compare == "true" or needs_llvm(compiler) else ("core",)


def has_toolchain(inputs: Inputs) -> bool:
    """An entry is never replaced, so a failed download must not be saved."""
    return existing_root(_groups(inputs)) is not None


def cache_outputs(inputs: Inputs) -> dict[str, str]:
    """Runners are left out: they pile up, and a warm build folder gives them back at once."""
    subject = subject_of(inputs)
    targets = load_matrix(inputs.matrix_path).select(inputs.target_list)
    toolchain = f"{platform.machine()}-{digest_of(listed_packages(_groups(inputs)))}"
    recipes = sorted({digest_of([one.arch, dict(subject.cmake_options(one))]) for one in targets})
    builds = f"crosslane-builds-{digest_of([subject.name, inputs.compiler, recipes])}-"
    return {
        "toolchain_key": f"crosslane-toolchain-{toolchain}",
        "toolchain_paths": "\n".join(str(cache_dir() / name) for name in ("toolchains", "tools")),
        "builds_key": builds + digest_of([toolchain, subject.source_digest]),
        "builds_prefix": builds,
        "builds_path": str(cache_dir() / "work"),
    }
