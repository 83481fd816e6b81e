"""Installs and solves with micromamba, mamba or conda, or else with py-rattler in a throwaway virtual environment."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

INSTALLERS = ("micromamba", "mamba", "conda")
RATTLER_SCRIPT = Path(__file__).resolve().parent / "rattler_install.py"


def run(*command: str | Path) -> None:
    """Runs a command with its output on standard error, which leaves standard output to the prefix."""
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
        raise SystemExit(f"failed: {' '.join(map(str, command[:5]))} ...")


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{done.stdout}failed: {' '.join(map(str, command[:5]))} ...")
    return done.stdout


def installer() -> str:
    return os.environ.get("KERATA_INSTALLER") or next(filter(shutil.which, INSTALLERS), "rattler")


def create_command(prefix: Path, scratch: Path) -> list[str | Path]:
    """The words before the packages. Each installer also takes `--dry-run --json` after them."""
    if installer() != "rattler":
        channels = ("--override-channels", "--channel", "conda-forge")
        return [installer(), "create", "--yes", "--quiet", "--prefix", prefix, *channels]
    python = scratch / "rattler/bin/python"
    run(sys.executable, "-m", "venv", scratch / "rattler")
    run(python, "-m", "pip", "install", "--quiet", "py-rattler >=0.15,<1")
    return [python, RATTLER_SCRIPT, "--prefix", prefix]


def create(prefix: Path, packages: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run(*create_command(prefix, Path(scratch)), *packages)


def pip_install(prefix: Path) -> list[str | Path]:
    """The words before the options and the packages, for the Python of an environment."""
    return [prefix / "bin/python", "-I", "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
