"""Does with py-rattler what `micromamba create` does with conda-forge."""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import sys

from rattler import VirtualPackage, VirtualPackageOverrides, install, solve


async def create(arguments: argparse.Namespace) -> None:
    machine = VirtualPackage.detect(VirtualPackageOverrides.from_env())
    records = await solve(["conda-forge"], arguments.packages, virtual_packages=machine)
    if arguments.json:
        plan = [
            {"name": r.name.normalized, "version": str(r.version), "build_string": str(r.build), "depends": r.depends}
            for r in records
        ]
        print(json.dumps({"actions": {"LINK": plan}}), flush=True)
    if not arguments.dry_run:
        await install(records, target_prefix=arguments.prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", nargs="+")
    parser.add_argument("--prefix", required=True)
    parser.add_argument("--dry-run", action="store_true", help="only solve")
    parser.add_argument("--json", action="store_true", help="print the solution")
    asyncio.run(create(parser.parse_args()))
    os._exit(0)  # Rattler's threads can still hold Python objects, and then crash an orderly shutdown.
