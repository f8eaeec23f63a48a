"""What is kept in the cache has a limit, and proves itself whole."""

import os

import pytest

from crosslane.toolchain.shelf import Shelf


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSLANE_CACHE", str(tmp_path))
    return Shelf("things", megabytes=1)


def test_what_was_used_longest_ago_goes_first(shelf, tmp_path):
    for age, key in enumerate("abc"):
        shelf.write(key, bytes(300_000))
        os.utime(tmp_path / "things" / key, (age, age))
    assert shelf.read("a")
    shelf.write("d", bytes(300_000))
    assert [key for key in "abcd" if shelf.read(key)] == ["a", "c", "d"]


def test_an_entry_under_another_name_is_absent(shelf, tmp_path):
    shelf.put("a", [1])
    (tmp_path / "things/a").rename(tmp_path / "things/b")
    assert shelf.remember("b", lambda: [2]) == shelf.get("b") == [2]
