"""Draws random functional models, and checks that Kerata agrees with Keras on each.

    python tests/keras/random_models.py [--build build] --seeds 0-1999

Each result is appended to WORK/results.jsonl as it comes. Run again with the same build, the command skips the seeds
that agreed. Keras's side of each model stays in WORK/SEED, so a run with another build costs little more than Kerata's.
"""

import argparse
import hashlib
import json
import sys
import traceback
from pathlib import Path

from quick_keras import configure_keras


def seed_list(text):
    """Such as 7 or 0-99,120."""
    ranges = [part.split("-") for part in text.split(",")]
    return [seed for ends in ranges for seed in range(int(ends[0]), int(ends[-1]) + 1)]


def version_of(files):
    digest = hashlib.sha256()
    for path in files:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def agreed_seeds(results, version):
    """A line that an interrupted run left unfinished does not count."""
    lines = results.read_text().splitlines() if results.exists() else []
    rows = [json.loads(line) for line in lines if line.endswith("]}")]
    return {row["seed"] for row in rows if row["version"] == version and not row["problems"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that has bin/keras_runner")
    parser.add_argument("--work", type=Path, help="where the files go (default: BUILD/random-models)")
    parser.add_argument("--seeds", type=seed_list, required=True, help=seed_list.__doc__)
    parser.add_argument("--again", action="store_true", help="also run the seeds that agreed with this build")
    options = parser.parse_args()
    work = (options.work or options.build / "random-models").resolve()
    work.mkdir(parents=True, exist_ok=True)
    configure_keras(work)

    import jax
    from random_comparison import RandomComparison, generator_version

    runner, results = options.build / "bin" / "keras_runner", work / "results.jsonl"
    checks = sorted(Path(__file__).parent.glob("*.py"))
    version = f"{generator_version()}-{version_of([runner, options.build / 'lib' / 'libkerata.so', *checks])}"
    agreed = set() if options.again else agreed_seeds(results, version)
    failed = []
    for count, seed in enumerate((seed for seed in options.seeds if seed not in agreed), 1):
        comparison = RandomComparison(seed, work / str(seed), runner)
        try:
            problems = comparison.run()
        except Exception:
            problems = [*comparison.problems, traceback.format_exc(limit=-4)]
        with results.open("a") as file:
            row = {"seed": seed, "version": version, "errors": comparison.summary(), "problems": problems}
            print(json.dumps(row), file=file)
        print(f"{'FAIL' if problems else 'ok  '} {seed} {comparison.summary()}", *problems, sep="\n       ", flush=True)
        failed += [seed] * bool(problems)
        if count % 200 == 0:
            jax.clear_caches()  # Each compiled program holds memory mappings, of which a process has only so many.
    print(f"{len(options.seeds) - len(failed)} of {len(options.seeds)} random models agree")
    if failed:
        print("  failed:", ",".join(map(str, failed)))
    return 0 if options.seeds and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
