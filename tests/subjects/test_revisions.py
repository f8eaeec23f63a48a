"""A subject at a revision is the one that git would check out. None of this needs a build."""

import os
import shutil

import pytest

from crosslane.subjects import at_revision
from crosslane.subjects.declared.cmake import library_cmake
from crosslane.subjects.history import base_commit, changed_paths, file_at, repository_top
from crosslane.subjects.kinds.functions import Functions
from crosslane.subjects.kinds.library import BundledLibrary
from crosslane.support.errors import InputError
from crosslane.support.files import write_whole
from review_support import Repository
from support import ROOT, commit_all, crosslane, run_test

LOCAL = "-c", "protocol.file.allow=always"
HEADER = "functions/include/pixels.h"


@pytest.fixture
def pixels(tmp_path):
    shutil.copytree(ROOT / "examples/pixels", tmp_path / "pixels")
    return Repository(tmp_path / "pixels", tmp_path / "out")


def as_submodule(repository, name):
    """Returns the repository that it is cloned from."""
    origin = Repository(repository.folder.with_name(f"{name}-origin"), repository.out)
    shutil.move(repository.folder / name, origin.folder)
    origin.commit()
    repository.git("init", "-q")
    repository.git(*LOCAL, "submodule", "add", origin.folder.as_uri(), name)
    repository.commit()
    return origin


def move_on(submodule, times):
    for number in range(times):
        submodule.edit("pixels.h", "#pragma once", f"#pragma once\n// {number}")
        submodule.commit()


def test_a_submodule_is_as_it_was_pinned_even_if_it_has_gone(pixels):
    as_submodule(pixels, "include")
    before = Functions.load(pixels.folder)
    inner = Repository(pixels.folder / "include", pixels.out)
    inner.edit("pixels.h", "#pragma once", "#pragma once\n// edited")
    assert Functions.load(pixels.folder).uncommitted
    assert changed_paths(pixels.folder, "HEAD") == ["include/pixels.h"]
    assert file_at(inner.folder / "pixels.h", before.revision) == before.files[HEADER]
    move_on(inner, 3)
    assert at_revision(Functions.load(pixels.folder), "HEAD").files == before.files
    pixels.git("rm", "-qf", "include")
    write_whole(pixels.folder / "include/pixels.h", before.files[HEADER] + b"// our own\n")
    assert at_revision(Functions.load(pixels.folder), "HEAD").files == before.files


def test_a_shallow_submodule_says_what_to_fetch_if_it_is_used(pixels, tmp_path):
    origin = as_submodule(pixels, "include")
    move_on(origin, 3)
    pixels.git(*LOCAL, "submodule", "update", "--remote")
    pixels.commit()
    shallow = "--recurse-submodules", "--shallow-submodules"
    pixels.git(*LOCAL, "clone", *shallow, pixels.folder.as_uri(), tmp_path / "clone")
    with pytest.raises(InputError, match=r"(?s)submodule .*include.*git fetch origin \w{40}"):
        at_revision(Functions.load(tmp_path / "clone"), "HEAD~1")


def test_a_subject_in_a_submodule_is_measured_from_its_pin(tmp_path):
    outer = Repository(tmp_path / "outer", tmp_path / "out")
    shutil.copytree(ROOT / "examples/pixels", outer.folder / "pixels")
    as_submodule(outer, "pixels")
    inner = Repository(outer.folder / "pixels", outer.out)
    first, start = inner.git("rev-parse", "HEAD"), outer.git("rev-parse", "HEAD")
    inner.edit("src/pixels.c", "128", "127")
    second = inner.commit().git("rev-parse", "HEAD")
    inner.git("update-ref", "refs/remotes/origin/main", second)
    assert base_commit(inner.folder, None) == base_commit(inner.folder, start) == first
    assert at_revision(Functions.load(inner.folder), start).revision == first
    inner.git("checkout", "-q", first)
    assert base_commit(inner.folder, second) == second, "a pin may move backwards"


def test_links_modes_and_ignored_sources_are_as_in_a_checkout(tmp_path):
    top = tmp_path / "top"
    names = "lib/include/crosslane_kernels.h", "lib/CMakeLists.txt", "shared/a.h", "build/b.h"
    for name in (*names, "lib/clone/c.h"):
        write_whole(top / name, name)
    write_whole(top / "lib/generate.sh", "#!/bin/sh\n", 0o755)
    (top / ".gitignore").write_text("build\nclone\nunlisted\n*.orig\n")
    commit_all(top / "lib/clone")
    links = {
        "hop": "shared",
        "lib/near": "../hop",
        "lib/far": top / "shared",
        "lib/made": "../build",
    }
    for name, destination in (links | {"lib/unlisted": "../shared"}).items():
        (top / name).symlink_to(destination)
    commit_all(top)
    committed = BundledLibrary.load(top / "lib")
    (top / "shared/a.h").write_text("edited")
    (top / "lib/generate.sh").chmod(0o644)
    for name in "lib/new/d.h", "lib/new/d.h.orig":
        write_whole(top / name, "new")
    before = at_revision(BundledLibrary.load(top / "lib"), "HEAD")
    assert before.files == committed.files | {"native/new/d.h.orig": b"new"}
    assert len(committed.files) == 8
    assert before.executable == {"native/generate.sh"}


def test_line_endings_are_converted_as_in_the_work_tree(pixels, tmp_path):
    pixels.commit().git("clone", "-qc", "core.autocrlf=true", ".", tmp_path / "clone")
    head = Functions.load(tmp_path / "clone")
    assert b"\r\n" in head.files[HEADER] and at_revision(head, "HEAD").files == head.files


def test_a_base_from_before_the_functions_file_has_what_it_defined(pixels):
    later = {
        name: (pixels.folder / name).read_bytes() for name in ("functions.yaml", "src/pixels_rvv.c")
    }
    for name in later:
        (pixels.folder / name).unlink()
    pixels.commit()
    for name, content in later.items():
        (pixels.folder / name).write_bytes(content)
    before = at_revision(Functions.load(pixels.folder), "HEAD")
    assert before.kernel_functions() == {
        f"{name}_{unit}" for name in ("grey", "difference", "energy") for unit in ("neon", "avx2")
    }
    assert "pixels_rvv" not in library_cmake(before.generator)


def test_a_base_may_have_had_sources_above_the_folder(pixels):
    (pixels.folder / "lib").mkdir()
    for name in "src", "functions.yaml":
        shutil.move(pixels.folder / name, pixels.folder / "lib")
    pixels.edit("lib/functions.yaml", "[include]", "[../include]")
    committed = Functions.load(pixels.commit().folder / "lib")
    pixels.git("mv", "include", "lib")
    pixels.edit("lib/functions.yaml", "[../include]", "[include]")
    head = Functions.load(pixels.folder / "lib")
    before = at_revision(head, "HEAD")
    assert (before.folder, before.files) == (committed.folder, committed.files)
    head = head.rooted_at(before.folder)
    assert head.files.keys() ^ before.files.keys() == {HEADER, "functions/lib/include/pixels.h"}
    assert head.declarations() == before.declarations() == {"functions/lib/functions.yaml"}


def test_a_checkout_of_another_user_gets_the_reason_of_git(pixels, monkeypatch):
    pixels.commit()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with pytest.raises(InputError, match=r"safe\.directory"):
        at_revision(Functions.load(pixels.folder), "HEAD")
    with pytest.raises(InputError, match="dubious ownership"):
        repository_top(pixels.folder)


def test_a_name_that_ninja_would_misread_is_refused(pixels):
    (pixels.folder / "src/pixels.c").rename(pixels.folder / "src/a|b.c")
    pixels.edit("functions.yaml", "src/pixels.c", "src/a|b.c")
    with pytest.raises(InputError, match=r"line 5: a build cannot take the path 'src/a\|b.c'"):
        Functions.load(pixels.folder)


CMAKE = """cmake_minimum_required(VERSION 3.20)
project(pixels C)
execute_process(COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/generate.sh COMMAND_ERROR_IS_FATAL ANY)
file(GLOB sources src/*.c)
list(FILTER sources EXCLUDE REGEX "neon|rvv")
add_library(pixels ${sources})
target_include_directories(pixels PUBLIC include)
"""


def test_a_build_runs_a_tracked_script_and_names_a_file_that_it_cannot_take(pixels):
    text = (pixels.folder / "functions.yaml").read_text()
    start = "cmake: {path: ., target: pixels}\nheaders: [pixels.h]\n"
    (pixels.folder / "functions.yaml").write_text(start + text[text.index("functions:") :])
    (pixels.folder / "CMakeLists.txt").write_text(CMAKE)
    write_whole(pixels.folder / "generate.sh", "#!/bin/sh\n", 0o755)
    pixels.commit()
    chosen = "x86-avx2", "--functions", pixels.folder, "-k", "energy and random"
    done, _ = run_test(pixels.out, *chosen, "--baseline", "HEAD", expect=0)
    assert "baseline has no result" not in done.stderr
    (pixels.folder / "src/a|b.c").write_text("int unused;\n")
    done = crosslane("test", *chosen, "--engine", "rootfs", "--out", pixels.out, expect=2)
    assert "cannot take the '|' in" in done.stderr
