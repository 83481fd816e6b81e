"""Pins environments, for this platform, to the newest versions that their files allow."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from environment import ensure
from installers import create, create_command, output_of, pip_install
from pins import ROOT, Pins, Specification, environment_files, numbers


def solve_conda(packages: list[str], scratch: Path) -> list[dict[str, Any]]:
    plan = json.loads(output_of(*create_command(scratch / "unused", scratch), "--dry-run", "--json", *packages))
    # Each build of this marker installs on one kind of CPU alone, so the machine that installs must choose its own.
    return [record for record in plan["actions"]["LINK"] if not record["name"].endswith("-microarch-level")]


def oldest_glibc(records: list[dict[str, Any]]) -> str:
    """conda's plan lists no dependencies. But the compilers' sysroot asks for the most, and that is its version."""
    versions = [record["version"] for record in records if record["name"].startswith("sysroot_")]
    for record in records:
        versions += re.findall(r"__glibc >=(\d+\.\d+)", " ".join(record.get("depends", [])))
    return str(max(versions, key=numbers, default="0"))


def solve_pip(prefix: Path, *arguments: str) -> list[str]:
    report = json.loads(output_of(*pip_install(prefix), "--dry-run", "--report", "-", *arguments))
    packages = [found["metadata"] for found in report["install"]]
    return [f"{package['name'].lower().replace('_', '-')}=={package['version']}" for package in packages]


def solve(specification: Specification, scratch: Path) -> Pins:
    if not specification.conda:
        wheels = solve_pip(ensure(ROOT / "environment.yml"), "--no-deps", "--ignore-installed", *specification.pip)
        return Pins(specification.digest(), "0", [], wheels)
    records = solve_conda(specification.conda, scratch)
    conda = [f"{record['name']} =={record['version']} {record['build_string']}" for record in records]
    pip = []
    if specification.pip:
        # What pip adds depends on the environment's own Python, and on what conda has brought already.
        create(scratch / "prefix", conda)
        pip = solve_pip(scratch / "prefix", *specification.pip)
    return Pins(specification.digest(), oldest_glibc(records), conda, pip)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="environment files (default: all)")
    os.environ["CONDA_OVERRIDE_CUDA"] = ""  # Pins from a machine with a GPU must install on one without.
    failed = []
    for path in parser.parse_args().files or environment_files():
        specification = Specification.read(path)
        try:
            with tempfile.TemporaryDirectory() as scratch:
                pins = solve(specification, Path(scratch))
        except SystemExit as error:
            print(error, file=sys.stderr)
            failed.append(str(path))
            continue
        pins.write(specification.pins_file())
        print(f"{specification.pins_file().relative_to(ROOT)}: {len(pins.conda) + len(pins.pip)} pinned", flush=True)
    if failed:
        print(f"These could not be solved, and keep their pins: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
