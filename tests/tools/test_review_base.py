"""Which commit a review takes for its base, and that the base is what git would check out."""

import json
import shutil

import pytest

from review_support import Repository
from support import ROOT, commit_all, crosslane

AVX2 = "src/pixels_avx2.c"


@pytest.fixture
def pixels(tmp_path):
    shutil.copytree(ROOT / "examples/pixels", tmp_path / "pixels")
    (tmp_path / "pixels/README.md").write_text("Words\n")
    return Repository(tmp_path / "pixels", tmp_path / "out").commit()


def review(repository, *arguments, expect=0, **env):
    """Its verdict and its base."""
    options = "--engine", "rootfs", "--out", repository.out
    crosslane("review", *arguments, *options, cwd=repository.folder, expect=expect, **env)
    if not (repository.out / "review.json").exists():
        return None
    done = json.loads((repository.out / "review.json").read_text())
    return done["verdict"], done["base"]


def commit_words(repository):
    """Returns the commit before."""
    before = repository.git("rev-parse", "HEAD")
    repository.edit("README.md", "Words", "More Words")
    commit_all(repository.folder)
    return before


def test_a_named_branch_that_has_moved_on_gives_the_merge_base(pixels):
    pixels.git("checkout", "-qb", "words")
    fork = commit_words(pixels)
    pixels.git("checkout", "-q", "main")
    pixels.edit(AVX2, "#include", "#error mended later\n#include")
    pixels.commit().git("checkout", "-q", "words")
    assert review(pixels, "main", "x86-avx2") == ("pass", fork)


def test_a_pushed_commit_is_not_its_own_base(pixels, tmp_path):
    pixels.git("clone", "-q", "--bare", ".", tmp_path / "fork.git")
    pixels.git("remote", "add", "origin", tmp_path / "fork.git")
    pixels.edit(AVX2, "128", "127")
    pixels.commit().git("push", "-q", "origin", "main")
    (pixels.folder / "notes.txt").touch()
    assert review(pixels, expect=2) is None


def test_a_hook_in_a_linked_work_tree_sees_what_git_sees(pixels, tmp_path):
    (pixels.folder / "lib").mkdir()
    pixels.git("mv", "src", "include", "functions.yaml", "lib")
    (pixels.folder / ".gitignore").write_text("*.orig\n")
    pixels.commit().git("worktree", "add", "-qb", "words", tmp_path / "linked")
    linked = Repository(tmp_path / "linked", pixels.out)
    (linked.folder / "lib/include/pixels.h.orig").write_text("#error stale\n")
    base, own = commit_words(linked), linked.git("rev-parse", "--absolute-git-dir")
    hook = {"GIT_DIR": own, "GIT_INDEX_FILE": f"{own}/index"}
    assert review(linked, "--functions", "lib/functions.yaml", **hook) == ("pass", base)


def test_headers_in_a_submodule_and_behind_a_linked_folder(pixels, tmp_path):
    shutil.move(pixels.folder / "include", tmp_path / "headers")
    commit_all(tmp_path / "headers")
    pixels.git("-c", "protocol.file.allow=always", "submodule", "add", "../headers", "vendor/h")
    (pixels.folder / "include").unlink(missing_ok=True)
    (pixels.folder / "include").symlink_to("vendor/h")
    base = commit_words(pixels.commit())
    assert review(pixels, "HEAD~1") == ("pass", base)
