"""Rewrites a set of binaries so that they share only the system's C and C++ runtimes with the rest of a process.

Python loads other packages' copies of OpenSSL, HDF5, gRPC and oneDNN beside Kerata's. The loader takes two libraries of
one name for the same, and two symbols too if either is global or unique. So every other name here gets a suffix.
"""

import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from package import binutil, output_of
from pins import numbers

# What manylinux_2_34 lets a binary ask of the system.
NEWEST_VERSIONS = {"GLIBC": [2, 34], "GLIBCXX": [3, 4, 29], "CXXABI": [1, 3, 13], "GCC": [11, 0]}

# Python's interface, and the entry points that are looked up by name.
SHARED_NAMES = re.compile(r"_?Py|kerata_")

SUFFIX = ".kerata"  # After a dot, a C++ name still demangles.


@dataclass(frozen=True)
class Symbol:
    name: str
    version: str
    is_defined: bool


def symbols_of(binary: Path) -> list[Symbol]:
    listing = output_of(binutil("nm"), "--dynamic", "--with-symbol-versions", binary)
    found = re.findall(r"^[ \w]{16} ([^A]) ([^@\n]+)@*(.*)$", listing, re.MULTILINE)  # An A is a version's own name.
    return [Symbol(name, version, kind not in "Uvw") for kind, name, version in found]


def names_defined_in(binary: Path) -> set[str]:
    return {symbol.name for symbol in symbols_of(binary) if symbol.is_defined}


def is_too_new(version: str) -> bool:
    family, _, number = version.partition("_")
    return family in NEWEST_VERSIONS and number[0].isdigit() and numbers(number) > NEWEST_VERSIONS[family]


def forget_new_versions(binary: Path) -> None:
    """The loader demands every version that a binary lists, used or not. So each new one becomes an old one."""
    listing = output_of(binutil("readelf"), "--version-info", "--wide", binary).partition("Version needs section")[2]
    table = int(re.findall(r"Offset: (\w+)", listing)[0], 16)
    with binary.open("r+b") as file:
        for library in listing.split(" File: ")[1:]:
            places = {name: table + int(at, 16) for at, name in re.findall(r"(\w+): +Name: (\S+)", library)}
            for version in filter(is_too_new, places):
                old = next(place for name, place in places.items() if not is_too_new(name))
                for field in (0, 8):  # The hash and the name of an Elf64_Vernaux.
                    os.pwrite(file.fileno(), os.pread(file.fileno(), 4, old + field), places[version] + field)


def private_name(library: str) -> str:
    return library.replace(".so", "-kerata.so", 1)


def isolate(own: list[Path], bundled: list[Path], newer_runtime: Path, system: list[Path]) -> None:
    """`own` keep their file names. `newer_runtime`, one of them, stands in for what is too new in `system`."""
    symbols = {binary: symbols_of(binary) for binary in (*own, *bundled)}
    too_new = {binary: {s.name for s in found if is_too_new(s.version)} for binary, found in symbols.items()}
    supplied = names_defined_in(newer_runtime)
    for binary, names in too_new.items():
        if missing := sorted(names - supplied):
            raise SystemExit(
                f"{binary.name} needs {', '.join(missing)}, which manylinux_2_34 does not promise: "
                "define each in python/runtime/newer_runtime.cpp"
            )
    shared = {
        s.name for found in symbols.values() for s in found if s.version.startswith("GLIBC_")
    }  # The loader's too.
    shared = shared.union(*map(names_defined_in, system)).difference(*too_new.values())
    renamed_libraries = {library.name for library in bundled}

    def rewrite(binary: Path) -> None:
        if too_new[binary]:
            forget_new_versions(binary)
            cleared = [word for name in too_new[binary] for word in ("--clear-symbol-version", name)]
            output_of("patchelf", *cleared, "--add-needed", newer_runtime.name, binary)
        options = ["--set-soname", private_name(binary.name)] if binary in bundled else []
        for library in renamed_libraries.intersection(output_of("patchelf", "--print-needed", binary).split()):
            options += ["--replace-needed", library, private_name(library)]
        private = {s.name for s in symbols[binary] if s.name not in shared and not SHARED_NAMES.match(s.name)}
        with tempfile.NamedTemporaryFile("w") as names:
            names.writelines(f"{name} {name}{SUFFIX}\n" for name in sorted(private))
            names.flush()
            output_of("patchelf", *options, "--rename-dynamic-symbols", names.name, binary)
        if binary in bundled:
            binary.rename(binary.with_name(private_name(binary.name)))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(rewrite, symbols))
