"""The build under test, and how CMake configured it."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["KERATA_TEST_BUILD"]).resolve()
SYSTEM_PATH = "/usr/bin:/bin"


def cache_of(build):
    return dict(re.findall(r"^([\w-]+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE))


def snapshot(origin):
    """Makes a repository of the working tree, so that what is not yet committed is tested too."""
    git = ["git", "-C", ROOT, f"--git-dir={origin}", "--work-tree=.", "-c", "user.name=test", "-c", "user.email="]
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", origin], check=True)
    subprocess.run([*git, "add", "--all"], check=True)
    subprocess.run([*git, "commit", "--quiet", "--no-gpg-sign", "--message=Snapshot"], check=True)


CACHE = cache_of(BUILD)
