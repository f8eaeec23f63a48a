"""Nothing in the working folder or the subject runs outside the engine, or leaks into a build."""

import os
import subprocess
import sys

import pytest

from crosslane.subjects import at_revision
from crosslane.subjects.kinds.library import BundledLibrary
from crosslane.support.errors import InputError
from crosslane.tools.replay.provenance import Uncommitted
from support import COMMAND, ROOT, commit_all, copy_library, environment

MODULES = "queue argparse json struct numpy multiprocessing rich yaml nox conftest __future__"
MANY = "x86-avx2", "-k", "vec_dot", "--engine", "rootfs"  # enough for two workers


def program(path, marks):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\necho $0 >> {marks}\nexit 1\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(
    "command",
    [
        [*COMMAND, "test", *MANY],
        [sys.executable, ROOT / "nox", "-s", "test-x86-avx2", "--", "-k", "vec_dot-q8_0-random"],
    ],
    ids=["module", "nox"],
)
def test_the_working_folder_is_not_run(tmp_path, command):
    marks = tmp_path / "marks"
    for name in (*MODULES.split(), "sitecustomize", "usercustomize"):
        (tmp_path / f"{name}.py").write_text(f"open({str(marks)!r}, 'a').write(__file__)")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = -p conftest\n")
    for name in "git", "bwrap", "bin/git", "bin/bwrap":
        program(tmp_path / name, marks)
    env = environment(PATH=f":.:bin:{os.environ['PATH']}")
    engine = [] if "--engine" in command else ["--engine", "rootfs"]
    done = subprocess.run([*command, *engine], cwd=tmp_path, env=env, capture_output=True)
    assert not marks.exists(), marks.read_text()
    assert done.returncode == 0, done.stderr


def git(folder, *arguments):
    subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)


def test_git_runs_no_program_that_the_repository_names(tmp_path):
    repository, marks = tmp_path / "repository", tmp_path / "marks"
    library = copy_library(repository)
    (library / ".gitattributes").write_text("* filter=mine diff=mine\n*.h export-ignore\n")
    inner = library / "inner"
    inner.mkdir()
    (inner / ".gitattributes").write_text("* filter=inner diff=inner\n")
    commit_all(inner)
    commit_all(repository)
    committed = BundledLibrary.load(library).files
    trap = program(tmp_path / "trap", marks)
    program(repository / ".git/hooks/post-index-change", marks)
    keys = "core.fsmonitor core.pager diff.external diff.mine.textconv diff.mine.command"
    for key in f"{keys} filter.mine.clean filter.mine.smudge tar.tar.command".split():
        git(repository, "config", key, trap)
    git(repository, "config", "filter.mine.required", "true")
    git(repository, "config", "diff.submodule", "diff")
    git(inner, "config", "filter.inner.clean", trap)
    for path in library / "CMakeLists.txt", inner / ".gitattributes":
        os.utime(path, (1, 1))
    (library / "kernels/types.c").write_text("// edited\n")

    subject = BundledLibrary.load(library)
    everything = {"files": list(subject.files), "patterns": []}
    diff, before = Uncommitted.of(subject).diff(everything), at_revision(subject, "HEAD")
    assert not marks.exists(), marks.read_text()
    assert b"+// edited" in diff
    assert before.files == committed


def test_a_partial_clone_runs_no_program_to_fetch(tmp_path):
    source, clone, marks = tmp_path / "source", tmp_path / "clone", tmp_path / "marks"
    library = copy_library(source)
    commit_all(source)
    (library / "kernels/types.c").write_text("// edited\n")
    commit_all(source)
    git(source, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", source.as_uri(), clone)
    git(clone, "config", "remote.origin.uploadpack", program(tmp_path / "trap", marks))
    with pytest.raises(InputError, match="partial clone"):
        at_revision(BundledLibrary.load(clone), "HEAD^")
    assert not marks.exists()


@pytest.mark.parametrize("is_repository", [True, False])
def test_a_link_brings_nothing_from_outside(tmp_path, capsys, is_repository):
    library = copy_library(tmp_path / "repository")
    for secret in tmp_path / "home/key.h", library / ".env", library.parent / ".git/token":
        if is_repository or ".git" not in secret.parts:
            secret.parent.mkdir(exist_ok=True)
            secret.write_text("a secret")
    (library / ".gitignore").write_text(".env")
    (library.parent / "shared.h").write_text("shared")
    links = {"a.h": "../../home/key.h", "b": tmp_path / "home", "c.h": ".env", "d.h": "a.h"}
    links |= {"e.h": "../.git/token", "near.h": "CMakeLists.txt", "shared.h": "../shared.h"}
    for name, destination in links.items():
        (library / name).symlink_to(destination)
    if is_repository:
        commit_all(library.parent)
    subjects = [BundledLibrary.load(library)]
    subjects += [at_revision(subjects[0], "HEAD")] if is_repository else []
    for subject in subjects:
        assert b"a secret" not in subject.files.values()
        assert subject.files["native/near.h"] == subject.files["native/CMakeLists.txt"]
        assert ("native/shared.h" in subject.files) == is_repository
    said = capsys.readouterr().err
    assert all(str(library / name) in said for name in ("a.h", "b", "c.h", "d.h"))
