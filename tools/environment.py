"""Creates a conda environment from a file's pins, once, and prints where it is.

Environments are kept outside the checkout and named after their contents, so all clones share them and moved pins get
a new one.
"""

from __future__ import annotations

import argparse
import fcntl
import os
import shutil
import sys
from pathlib import Path

from installers import create, installer, pip_install, run
from pins import PLATFORM, ROOT, Specification, digest, require_fresh_pins, tested_pins


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kerata-build"
    return Path(os.environ.get("KERATA_BUILD_CACHE") or default).resolve()


def locate(specification: Specification) -> Path:
    """With stale pins this is a place that `ensure` has never filled, so `make` calls it and shows its error."""
    return cache_folder() / f"{specification.name}-{digest(specification.digest(), tested_pins(specification))}"


def install(prefix: Path, specification: Specification) -> None:
    pins = tested_pins(specification)
    packages = pins or specification
    if not specification.conda:
        run(*pip_install(ensure(ROOT / "environment.yml")), "--no-deps", "--target", prefix, *packages.pip)
        return
    print(f"Creating {prefix} with {installer()}", file=sys.stderr)
    if not pins:
        print(
            f"No pins suit {PLATFORM} with this glibc: taking the newest versions that {specification.path} allows, "
            "which are untested",
            file=sys.stderr,
        )
    create(prefix, packages.conda)
    if packages.pip:
        run(*pip_install(prefix), *(["--no-deps"] if pins else []), *packages.pip)


def ensure(path: Path) -> Path:
    """Returns the prefix of the environment that the file describes, creating it unless it is already whole."""
    specification = Specification.read(path)
    require_fresh_pins(specification)
    prefix = locate(specification)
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
    print(locate(Specification.read(arguments.file)) if arguments.locate else ensure(arguments.file))


if __name__ == "__main__":
    main()
