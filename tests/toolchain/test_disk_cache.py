"""What is kept in the cache has a limit, and proves itself whole."""

import os

import pytest

from crosslane.toolchain.disk_cache import DiskCache


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSLANE_CACHE", str(tmp_path))
    return DiskCache("things", megabytes=1)


def test_what_was_used_longest_ago_goes_first(cache, tmp_path):
    for age, key in enumerate("abc"):
        cache.write(key, bytes(300_000))
        os.utime(tmp_path / "things" / key, (age, age))
    assert cache.read("a")
    cache.write("d", bytes(300_000))
    assert [key for key in "abcd" if cache.read(key)] == ["a", "c", "d"]


def test_an_entry_under_another_name_is_absent(cache, tmp_path):
    cache.put("a", [1])
    (tmp_path / "things/a").rename(tmp_path / "things/b")
    assert cache.remember("b", lambda: [2]) == cache.get("b") == [2]
