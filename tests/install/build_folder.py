"""The build under test, and how CMake configured it."""

import os
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["KERATA_TEST_BUILD"]).resolve()


def cache_of(build):
    return dict(re.findall(r"^([\w-]+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE))


CACHE = cache_of(BUILD)
