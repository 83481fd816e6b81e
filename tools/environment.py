"""Creates a conda environment from a file, once, and prints where it is.

Environments are kept outside the checkout and named after their contents, so all clones share them and an edited file
gets a new one. The installer is micromamba, mamba or conda, or else py-rattler in a throwaway virtual environment.
"""

from __future__ import annotations

import argparse
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
INSTALLERS = ("micromamba", "mamba", "conda")


@dataclass(frozen=True)
class Specification:
    name: str
    conda: list[str]
    pip: list[str]

    @staticmethod
    def read(path: Path) -> Specification:
        """Reads the part of YAML that environment files use, because a bare Python has no parser for it."""
        name, section = path.stem, ""
        conda: list[str] = []
        pip: list[str] = []
        pip_indent = None
        for line in path.read_text().splitlines():
            text = line.split("#")[0].strip()
            indent = len(line) - len(line.lstrip())
            if text and not text.startswith("- "):
                section, _, value = text.partition(":")
                name = value.strip() if section == "name" else name
            elif text == "- pip:":
                pip_indent = indent
            elif text and section == "dependencies":
                (pip if pip_indent is not None and indent > pip_indent else conda).append(text[2:])
        if not conda:
            raise SystemExit(f"{path}: expected a list of packages under 'dependencies:', found none")
        return Specification(name, conda, pip)

    def prefix(self) -> Path:
        digest = hashlib.sha256(repr((sorted(self.conda), sorted(self.pip))).encode()).hexdigest()
        return cache_folder() / f"{self.name}-{digest[:10]}"


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kerata-build"
    return Path(os.environ.get("KERATA_BUILD_CACHE") or default).resolve()


def run(*command: str | Path) -> None:
    """Runs a command with its output on standard error, which leaves standard output to the prefix."""
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")


def install_with_rattler(prefix: Path, packages: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        python = Path(folder) / "bin/python"
        run(sys.executable, "-m", "venv", folder)
        run(python, "-m", "pip", "install", "--quiet", "py-rattler >=0.15,<1")
        run(python, TOOLS / "rattler_install.py", prefix, *packages)


def install(prefix: Path, specification: Specification) -> None:
    installer = os.environ.get("KERATA_INSTALLER") or next(filter(shutil.which, INSTALLERS), "rattler")
    print(f"Creating {prefix} with {installer}", file=sys.stderr)
    if installer == "rattler":
        install_with_rattler(prefix, specification.conda)
    else:
        channels = ("--override-channels", "--channel", "conda-forge")
        run(installer, "create", "--yes", "--quiet", "--prefix", prefix, *channels, *specification.conda)
    if specification.pip:
        run(prefix / "bin/python", "-m", "pip", "install", "--quiet", "--root-user-action=ignore", *specification.pip)


def ensure(path: Path) -> Path:
    """Returns the prefix of the environment that the file describes, creating it unless it is already whole."""
    specification = Specification.read(path)
    prefix = specification.prefix()
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            install(prefix, specification)
            (prefix / ".complete").touch()
    return prefix


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--locate", action="store_true", help="only print the place; install nothing")
    arguments = parser.parse_args()
    print(Specification.read(arguments.file).prefix() if arguments.locate else ensure(arguments.file))


if __name__ == "__main__":
    main()
