"""A scratch repository with a subject in it, and reviews of edits to it."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support import commit_all, crosslane, edit


@dataclass
class Repository:
    folder: Path
    out: Path

    def git(self, *arguments):
        identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
        command = ["git", "-C", self.folder, *identity, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self):
        commit_all(self.folder)
        self.git("branch", "-M", "main")
        return self

    def edit(self, file, old, new, after=""):
        edit(self.folder / file, old, new, after)

    def line_of(self, file, text):
        """The number of the one line that has this text."""
        lines = (self.folder / file).read_text().splitlines()
        [number] = [number for number, line in enumerate(lines, 1) if text in line]
        return number

    def review(self, *arguments, expect, **env):
        options = "--engine", "rootfs", "--out", self.out
        self.done = crosslane("review", *arguments, *options, cwd=self.folder, expect=expect, **env)
        self.result = json.loads((self.out / "review.json").read_text())
        return self.result

    def line(self, file, text):
        """What the last review said of the line that has this text."""
        number = self.line_of(file, text)
        [found] = [
            one for one in self.result["lines"] if (one["file"], one["line"]) == (file, number)
        ]
        return found

    @property
    def text(self):
        return (self.out / "review.md").read_text()
