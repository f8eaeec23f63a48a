"""Make a job's machine ready: the sandbox, and the keys of its caches."""

import itertools
import os
import platform
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from crosslane.arch import ARCHITECTURES, Arch
from crosslane.github.inputs import ActionInputs
from crosslane.subjects import Subject, named
from crosslane.subjects.kinds.ggml import Ggml
from crosslane.support.files import digest_of
from crosslane.support.paths import cache_dir
from crosslane.toolchain.cache import drop_oldest
from crosslane.toolchain.cmake import needs_llvm
from crosslane.toolchain.engines.additions import ADDITIONS, NEWER_QEMU, SIMDE, Addition
from crosslane.toolchain.engines.base import (
    core_architectures,
    listed_packages,
    needs_newer_qemu,
    package_groups,
)
from crosslane.toolchain.engines.docker_host import docker_problem
from crosslane.toolchain.engines.rootfs import APPARMOR_SWITCH, RootfsEngine, existing_root, is_on
from crosslane.toolchain.object_store import STORE

_REVIEW = "-review-"
_PARTS: tuple[Arch | Addition, ...] = (*ARCHITECTURES.values(), *ADDITIONS)
# What a job saves beside the toolchain, and the most MiB of each. The rest of the cache is quick
# to make again, or holds a copy of files that may be private.
SAVED = {
    f"work/{RootfsEngine.name}/{STORE}": 384,
    "graphs": 96,
    "recordings": 32,
    "outcomes": 32,
    "entering": 16,
}


def _is_disposable() -> bool:
    return os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted"


def allow_sandbox(switch: Path = APPARMOR_SWITCH) -> None:
    """Ubuntu 24.04 forbids bubblewrap. Lift that only on a machine that ends with the job."""
    if _is_disposable() and shutil.which("sudo") and is_on(switch):
        # If this fails, the engine names the cause.
        subprocess.run(["sudo", "-n", "sysctl", f"kernel.{switch.name}=0"], check=False)


def with_engine(inputs: ActionInputs) -> ActionInputs:
    """A job's container forbids the namespaces of a sandbox, and has the runner's Docker socket."""
    if inputs.engine != "auto":
        return inputs
    probe = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc", "true"]
    can_isolate = (
        shutil.which(probe[0])
        and not subprocess.run(probe, capture_output=True, check=False).returncode
    )
    return replace(inputs, engine="rootfs" if can_isolate or docker_problem() else "docker")


def subject_of(inputs: ActionInputs) -> Subject:
    return named(inputs.subject) or Ggml.load(Path())


def _groups(inputs: ActionInputs) -> tuple[str, ...]:
    """The same in every shard, since only the first one saves."""
    compiler = inputs.load_matrix().compiler(inputs.compiler)
    return package_groups(llvm=inputs.compare == "true" or needs_llvm(compiler))


def _added_architectures(inputs: ActionInputs) -> list[Arch]:
    used = {target.arch for target in inputs.load_matrix().select(inputs.target_list)}
    return sorted(used.difference(core_architectures()), key=str)


def _has_toolchain(inputs: ActionInputs) -> bool:
    return existing_root(_groups(inputs)) is not None


def restores_caches(inputs: ActionInputs) -> bool:
    """Not over the cache of a machine that keeps its own, which another job may be using."""
    is_kept = os.environ.get("RUNNER_ENVIRONMENT") == "self-hosted" and _has_toolchain(inputs)
    return inputs.engine == "rootfs" and not is_kept


def saves_caches(inputs: ActionInputs) -> bool:
    """An entry is never replaced, so a failed download must not be saved.

    What a merge queue saves belongs to a branch that no later run can read.
    """
    is_read_again = os.environ.get("GITHUB_EVENT_NAME") != "merge_group"
    is_cached = inputs.engine == "rootfs" and inputs.is_first_shard
    llvm = "llvm" in _groups(inputs)
    is_whole = all(RootfsEngine.is_fetched(one, llvm=llvm) for one in _added_architectures(inputs))
    is_whole |= inputs.stage == "review"  # which fetches what it needs, and names that in its key
    return is_read_again and is_cached and _has_toolchain(inputs) and is_whole


def _toolchain_digest(inputs: ActionInputs) -> str:
    added: list[str] = []
    if inputs.stage != "review":  # which names what it has fetched in its key
        added += (name for arch in _added_architectures(inputs) for name in arch.packages)
        for target in inputs.load_matrix().select(inputs.target_list):
            if target.is_soft:
                added.append(SIMDE.name)
            if needs_newer_qemu(target.features):
                added.append(NEWER_QEMU.name)
    return f"{platform.machine()}-{digest_of(listed_packages(_groups(inputs)) + added)}"


def prepare_saving(inputs: ActionInputs) -> dict[str, str]:
    """Returns the step's outputs. Each entry starts from the last, and so would grow for ever."""
    if _is_disposable():
        for folder, megabytes in SAVED.items():
            drop_oldest(cache_dir() / folder, megabytes << 20)
    key = f"crosslane-toolchain-{_toolchain_digest(inputs)}"
    if inputs.stage == "review":
        parts = itertools.product(_PARTS, (False, True))
        key += _REVIEW + digest_of([RootfsEngine.is_fetched(one, llvm=llvm) for one, llvm in parts])
    return {"save": str(saves_caches(inputs)).lower(), "toolchain_key": key}


def cache_outputs(inputs: ActionInputs) -> dict[str, str]:
    subject = subject_of(inputs)
    targets = inputs.load_matrix().select(inputs.target_list)
    toolchain = _toolchain_digest(inputs)
    recipes = {digest_of([one.arch.name, dict(subject.cmake_options(one))]) for one in targets}
    held = [inputs.stage] if inputs.stage == "review" else sorted(recipes)
    builds = f"crosslane-builds-{digest_of([subject.name, inputs.compiler, held])}-"
    key = f"crosslane-toolchain-{toolchain}"
    # A review starts from the last one's toolchain, or else from an audit's.
    keys = [key + _REVIEW, key + _REVIEW, key] if inputs.stage == "review" else [key]
    return {
        "toolchain_key": keys[0],
        "toolchain_prefixes": "\n".join(keys[1:]),
        "toolchain_paths": "\n".join(str(cache_dir() / name) for name in ("toolchains", "tools")),
        "builds_key": builds + digest_of([toolchain, subject.source_digest]),
        "builds_prefix": builds,
        "builds_path": "\n".join(str(cache_dir() / folder) for folder in SAVED),
    }
