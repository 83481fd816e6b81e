"""Lets a slow check of C++ be passed over when it has passed before on the same text, in any clone."""

import hashlib
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from environment import cache_folder
from pins import ROOT


@cache
def digest_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@dataclass(frozen=True)
class Remembered:
    command: list[str]  # Its tool lies in a folder that is named after the tool's version.
    compilation: list[str]  # A compiler's command that reads the same files.
    folder: Path  # Where that runs.

    def files_read(self) -> list[Path] | None:
        """None if the compiler cannot tell, which leaves it to the check to say why."""
        words = self.compilation.copy()
        if "-o" in words:
            del words[words.index("-o") : words.index("-o") + 2]
        rule = subprocess.run([*words, "-M"], cwd=self.folder, capture_output=True, text=True, check=False)
        if rule.returncode != 0:
            return None
        return [self.folder / name for name in shlex.split(rule.stdout.replace("\\\n", " "))[1:]]

    def passes(self, run: Callable[[list[str]], bool]) -> bool:
        files = self.files_read()
        if files is None:
            return run(self.command)
        contents = [f"{file} {digest_of(file)}" for file in (ROOT / ".clang-tidy", *files)]
        key = "\n".join([*self.command, *self.compilation, *contents]).replace(f"{ROOT}/", "")
        mark = cache_folder() / "lint-passed" / hashlib.sha256(key.encode()).hexdigest()
        if not mark.exists() and run(self.command):
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
        return mark.exists()
