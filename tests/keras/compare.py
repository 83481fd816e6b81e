"""Trains each model of cases/ in Keras and in Kerata, and checks that they agree.

    python tests/keras/compare.py [--build build] [--slow] [PATTERN...]

A pattern picks the cases, slow or not, whose name FILE/CASE holds it or matches it as a glob. Each case keeps its files
in the build cache's keras-cases, and Keras's side is computed again only when the case's file or the comparison has
changed.
"""

import argparse
import fcntl
import fnmatch
import importlib
import logging
import os
import sys
import time
import traceback
from pathlib import Path

from quick_keras import BUILD_CACHE, configure_keras

HERE = Path(__file__).resolve().parent


def is_wanted(name, slow, options):
    if options.patterns:
        return any(pattern in name or fnmatch.fnmatchcase(name, pattern) for pattern in options.patterns)
    return slow == options.slow


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that has bin/keras_runner")
    parser.add_argument("--slow", action="store_true", help="run the slow cases in place of the others")
    parser.add_argument("patterns", nargs="*", metavar="PATTERN")
    options = parser.parse_args()
    work = BUILD_CACHE / "keras-cases"
    work.mkdir(parents=True, exist_ok=True)
    fcntl.flock(os.open(work, os.O_RDONLY), fcntl.LOCK_EX)  # Other clones wait until this process has ended.
    configure_keras(work)
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(work / "xla-cache"))

    logging.getLogger("absl").setLevel(logging.ERROR)  # It calls every .h5 file legacy.
    from comparison import Comparison
    from harness import entries

    for path in sorted((HERE / "cases").glob("*.py")):
        importlib.import_module(f"cases.{path.stem}")
    names = [name for name, entry in entries.items() if is_wanted(name, entry.slow, options)]
    failed = []
    for name in names:
        start = time.monotonic()
        comparison = Comparison(entries[name].build, work / name, options.build / "bin" / "keras_runner")
        try:
            problems = comparison.run()
        except Exception:
            problems = [traceback.format_exc(limit=-4)]
        verdict = "FAIL" if problems else "ok  "
        print(f"{verdict} {name} ({time.monotonic() - start:.1f} s) {comparison.summary()}", flush=True)
        for problem in problems:
            print(f"       {problem}", flush=True)
        failed += [name] * bool(problems)
    print(f"{len(names) - len(failed)} of {len(names)} cases agree", *failed, sep="\n  failed: ")
    return 0 if names and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
