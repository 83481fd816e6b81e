"""Puts a build's binaries, and the libraries that they load, in the folder that becomes the wheel.

Run it with the Python of the conda environment that the build used.
"""

import argparse
import shutil
import sys
from pathlib import Path

from isolation import isolate
from package import ROOT, binutil, copy_licences, make_portable, modules_in, needed_libraries, output_of

MODULE = "_native.abi3.so"
NEWER_RUNTIME = "libnewer_runtime-kerata.so"
RUNTIMES = {"libstdc++.so.6", "libgcc_s.so.1"}  # The process's own are used.


def copy(source: Path, target: Path, libraries: str = "$ORIGIN/../lib") -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
    make_portable(target, libraries)
    return target


def assemble(build: Path, environment: Path, nanobind: Path, wheel: Path) -> None:
    """The package `kerata` is laid out as the archive is, so `kerata job` can send it to another machine."""
    prefix = wheel / "kerata"
    needed = needed_libraries(build)
    ours = [build / "lib/libkerata.so", *modules_in(build)]
    theirs = {name: path for name, path in needed.items() if path.is_relative_to(environment) and name not in RUNTIMES}
    system = [path for name, path in needed.items() if name not in theirs and path not in ours]

    # The sysroot's start-up code marks a program as needing x86-64-v2. It uses none of that, and manylinux forbids it.
    program = build / "bin/kerata-unmarked"
    output_of(binutil("objcopy"), "--remove-section=.note.gnu.property", build / "bin/kerata", program)

    own = [copy(program, prefix / "bin/kerata"), *(copy(library, prefix / "lib" / library.name) for library in ours)]
    own.append(copy(build / "lib" / MODULE, wheel / "keras_kerata" / MODULE, "$ORIGIN/../kerata/lib"))
    newer_runtime = copy(build / "lib" / NEWER_RUNTIME, prefix / "lib" / NEWER_RUNTIME)
    bundled = [copy(path, prefix / "lib" / name) for name, path in theirs.items()]
    isolate([*own, newer_runtime], bundled, newer_runtime, system)

    licences = prefix / "share/licenses"
    copy_licences(set(theirs.values()), environment, licences)
    [installed] = nanobind.parent.glob("nanobind-*.dist-info")
    shutil.copytree(installed / "licenses", licences / "nanobind")
    with (licences / "PACKAGES.txt").open("a") as index:
        index.write(f"{installed.stem.replace('-', ' ')}: BSD-3-Clause\n")
    (licences / "kerata").mkdir()
    shutil.copy(ROOT / "LICENSE", licences / "kerata")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--nanobind", type=Path, required=True, help="that package's folder")
    parser.add_argument("--into", type=Path, required=True)
    arguments = parser.parse_args()
    assemble(arguments.build.resolve(), Path(sys.prefix).resolve(), arguments.nanobind, arguments.into)


if __name__ == "__main__":
    main()
