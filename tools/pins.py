"""Environment files, which give ranges of versions, and their pins in tools/pins, which give the tested packages."""

from __future__ import annotations

import hashlib
import platform
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PINS = ROOT / "tools/pins"
PLATFORM = {"x86_64": "linux-64"}.get(platform.machine(), f"linux-{platform.machine()}")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def environment_files() -> list[Path]:
    return [ROOT / "environment.yml", *sorted(ROOT.glob("tools/*.yml")), *sorted(ROOT.glob("bench/peers/*.yml"))]


@dataclass(frozen=True)
class Specification:
    """An environment file. One with no conda package stands for a folder of wheels, without what they depend on."""

    path: Path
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
        if not conda and not pip:
            raise SystemExit(f"{path}: expected a list of packages under 'dependencies:', found none")
        return Specification(path, name, conda, pip)

    def digest(self) -> str:
        return digest(sorted(self.conda), sorted(self.pip))

    def pins_file(self) -> Path:
        """A conda package is built for one platform, while a wheel's version holds for all."""
        return PINS / (f"{self.name}.{PLATFORM}.txt" if self.conda else f"{self.name}.txt")


@dataclass(frozen=True)
class Pins:
    source: str  # The digest of the specification that they were solved from.
    glibc: str  # The oldest that all the conda packages run on.
    conda: list[str]  # Each is "NAME ==VERSION BUILD", which every installer reads.
    pip: list[str]  # Each is "NAME==VERSION".

    @staticmethod
    def read(path: Path) -> Pins:
        lines = [line.partition(" ") for line in path.read_text().splitlines()]

        def values(key: str) -> list[str]:
            return [value for found, _, value in lines if found == key]

        return Pins("".join(values("source")), max(values("glibc"), default="0"), values("conda"), values("pip"))

    def write(self, path: Path) -> None:
        lines = ["# Written by `make pins`.", f"source {self.source}"]
        lines += [f"glibc {self.glibc}"] if self.conda else []
        lines += [f"conda {package}" for package in sorted(self.conda)]
        lines += [f"pip {package}" for package in sorted(self.pip)]
        path.write_text("\n".join(lines) + "\n")

    def suit_this_machine(self) -> bool:
        return numbers(platform.libc_ver()[1] or "0") >= numbers(self.glibc)


def tested_pins(specification: Specification) -> Pins | None:
    """None if there are none that this machine could install."""
    if not specification.pins_file().exists():
        return None
    pins = Pins.read(specification.pins_file())
    return pins if pins.suit_this_machine() else None


def require_fresh_pins(specification: Specification) -> None:
    """An environment that is pinned for other platforms alone passes, since this one will solve it."""
    file = specification.pins_file()
    if file.exists():
        problem = "" if Pins.read(file).source == specification.digest() else "has changed since it was pinned"
    else:
        problem = "" if any(PINS.glob(f"{specification.name}.*.txt")) else "has no pins"
    if problem:
        raise SystemExit(f"{specification.path} {problem}: run `make pins ONLY={specification.path}`")
