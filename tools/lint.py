"""Runs every linter to the end, prints all that they find, and fails if they find anything.

Run it with the Python of the environment in lint.yml: it takes the tools from beside that.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from lint_cache import Remembered

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.prefix) / "bin"
PACKAGES = ROOT / "python"
SOURCE_FOLDERS = ("include", "src", "python", "tests", "examples", "bench", "tools")

Command = Sequence[str | Path]


class Selection:
    """The files to check, and the build that compiles them."""

    def __init__(self, paths: list[Path], build: Path) -> None:
        self.build = build.resolve()
        found = (file for path in paths for file in (path, *path.rglob("*")))
        self.all = {file.resolve() for file in found if file.is_file()}

    def files(self, *suffixes: str) -> list[Path]:
        return sorted(file for file in self.all if file.suffix in suffixes)


def on_files(command: Command, files: list[Path]) -> list[Command]:
    return [[*command, *files]] if files else []


def cpp_format(selection: Selection) -> list[Command]:
    return on_files([BIN / "clang-format", "--dry-run", "-Werror"], selection.files(".h", ".cpp"))


def ruff(selection: Selection) -> list[Command]:
    files = selection.files(".py", ".pyi")
    return on_files([BIN / "ruff", "check", "--quiet"], files) + on_files([BIN / "ruff", "format", "--diff"], files)


def mypy(selection: Selection) -> list[Command]:
    """Checks the packages as a whole, and each folder of scripts by itself, as Python would import from it."""
    files = [file for file in selection.files(".py", ".pyi") if not file.is_relative_to(ROOT / "tests")]
    folders = sorted({PACKAGES if file.is_relative_to(PACKAGES) else file.parent for file in files})
    commands: list[Command] = []
    for folder in folders:
        sources = [folder] if folder == PACKAGES else sorted(folder.glob("*.py"))
        commands.append([BIN / "mypy", "--cache-dir", selection.build / "mypy" / folder.relative_to(ROOT), *sources])
    return commands


def layering(_: Selection) -> list[Command]:
    return [[sys.executable, ROOT / "tests/layering/rooms.py"]]


def api(_: Selection) -> list[Command]:
    return [[sys.executable, ROOT / "tools/api_reference.py", "--check"]]


def headers(selection: Selection) -> list[Remembered]:
    """Compiles each public header alone, with the oldest compiler that users may have."""
    compiler = [str(BIN / "g++"), "-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}"]
    public = [file for file in selection.files(".h") if file.is_relative_to(ROOT / "include")]
    compilations = [[*compiler, "-include", str(header), "-xc++", os.devnull] for header in public]
    return [Remembered([*compilation, "-fsyntax-only"], compilation, ROOT) for compilation in compilations]


@cache
def search_path_options(compiler: str) -> list[str]:
    """Points clang at the standard library and the packages that the build's compiler sees."""
    probe = subprocess.run([compiler, "-xc++", "-E", "-v", os.devnull], capture_output=True, text=True, check=True)
    listing = probe.stderr.split("#include <...> search starts here:")[1].split("End of search list.")[0]
    folders = [Path(line).resolve() for line in listing.split()]
    options = ["-nostdlibinc"]
    for folder in folders:
        if "c++" in folder.parts:
            options += ["-isystem", str(folder)]
        elif not folder.match("lib/gcc/*/*/include*"):  # Clang has built-in headers of its own.
            options += ["-idirafter", str(folder)]
    return options


def sources_of(unit: Path, build: Path) -> set[Path]:
    if unit.parent.name != "Unity":
        return {unit}
    names = re.findall(r'#include "(.+)"', unit.read_text())
    return {(base / name).resolve() for name in names for base in (unit.parent, build, ROOT)}


def tidy(selection: Selection) -> list[Remembered]:
    """Checks the unity batches, which parses each header once a batch. HeaderFilterRegex lets their sources report."""
    commands: list[Remembered] = []
    for entry in json.loads((selection.build / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        if sources_of(unit, selection.build) & selection.all:
            compilation = shlex.split(entry["command"])
            options = [*search_path_options(compilation[0]), "-w"]  # Warnings are the build's job.
            tool = [str(BIN / "clang-tidy"), "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
            if any(option.startswith("-DNB_BACKEND_PYPI=") for option in compilation):
                tool.append("--checks=-bugprone-macro-parentheses")  # It takes nanobind's "a-b" for a difference.
            tool += ["-p", str(selection.build), *(f"--extra-arg={option}" for option in options), str(unit)]
            commands.append(Remembered(tool, compilation, Path(entry["directory"])))
    return commands


CHECKS: dict[str, Callable[[Selection], Sequence[Command | Remembered]]] = {
    "format": cpp_format,
    "ruff": ruff,
    "mypy": mypy,
    "layering": layering,
    "headers": headers,
    "api": api,
    "tidy": tidy,
}


def succeeds(command: Command | Remembered) -> bool:
    if isinstance(command, Remembered):
        return command.passes(succeeds)
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout, end="", flush=True)
    return done.returncode == 0


def run_check(name: str, selection: Selection) -> bool:
    start = time.monotonic()
    commands = CHECKS[name](selection)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(succeeds, commands)).count(False)
    verdict = f"{failures} of {len(commands)} runs FAILED" if failures else "clean" if commands else "nothing to check"
    print(f"{name}: {verdict} ({time.monotonic() - start:.0f} s)", flush=True)
    return failures == 0


def reformat(selection: Selection) -> bool:
    commands = on_files([BIN / "clang-format", "-i"], selection.files(".h", ".cpp"))
    commands += on_files([BIN / "ruff", "check", "--select=I", "--fix"], selection.files(".py", ".pyi"))
    commands += on_files([BIN / "ruff", "format"], selection.files(".py", ".pyi"))
    return all(map(succeeds, commands))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="folders or files (default: everything)")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a configured build folder")
    parser.add_argument("--check", action="append", choices=CHECKS, help="run only this check; may be repeated")
    parser.add_argument("--reformat", action="store_true", help="rewrite the files in the project's style instead")
    arguments = parser.parse_args()
    for path in arguments.paths:
        if not path.exists():
            parser.error(f"no such file or folder: {path}")

    selection = Selection(arguments.paths or [ROOT / folder for folder in SOURCE_FOLDERS], arguments.build)
    if arguments.reformat:
        return 0 if reformat(selection) else 1
    failed = [name for name in arguments.check or CHECKS if not run_check(name, selection)]
    if failed:
        print(f"lint failed: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
