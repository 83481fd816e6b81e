"""Calls each op of cases/ in Keras and in Kerata, and checks that values, types, shapes and gradients agree.

    python tests/keras/ops/compare.py [--build build] [--device cpu] [FAMILY_OR_OP...]

With no names, it also holds that nine in ten of Keras's ops pass, and that docs/ops.md lists exactly the others.
"""

import argparse
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from keras_answers import answer, signatures
from kerata_answers import request, run
from op_case import load_cases
from verdict import problems

DOCS = Path(__file__).resolve().parents[3] / "docs/ops.md"
# Each imports JAX, and starts XLA.
MOST_WORKERS, CASES_WORTH_A_WORKER = 4, 200


def documented_as_missing():
    """The ops in the last table of the page, in whose rows a reason follows the names."""
    section = DOCS.read_text().rpartition("\n## ")[2]
    rows = re.findall(r"^\| (`.*`) \| (\S.*) \|$", section, re.MULTILINE)
    return {name for names, _ in rows for name in re.findall(r"`([\w.]+)`", names)}


def coverage_problems(passing):
    missing, documented = set(signatures()) - passing, documented_as_missing()
    print(f"{len(passing)} of Keras's {len(signatures())} ops agree")
    if 10 * len(missing) > len(signatures()):
        yield "fewer than nine in ten of Keras's ops agree"
    if unlisted := sorted(missing - documented):
        yield f"neither agreeing nor in the table of {DOCS.name}: {', '.join(unlisted)}"
    if needless := sorted(documented - missing):
        yield f"in the table of {DOCS.name}, but agreeing or unknown to Keras: {', '.join(needless)}"


def judge(options, devices, workers, worker):
    """For each case of one worker's share: what is wrong, and whether a gradient was compared."""
    cases = load_cases(options.names)[worker::workers]
    if unknown := {case.op for case in cases} - set(signatures()):
        raise ValueError(f"Keras has no op named {', '.join(sorted(unknown))}")
    expected = [{} if case.refusal else answer(case) for case in cases]
    requests = list(map(request, cases, expected))
    replies = [run([options.build / "bin/ops_runner", device], requests, options.optimized) for device in devices]
    verdicts = []
    for case, theirs, *ours in zip(cases, expected, *replies, strict=True):
        found = {}
        for device, reply in zip(devices, ours, strict=True):
            for problem in problems(case, reply, theirs):
                found.setdefault(problem, []).append(device)
        lines = [f"on {', '.join(on)}: {problem}" for problem, on in found.items()]
        verdicts.append((lines, bool(theirs.get("gradients"))))
    return verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that has bin/ops_runner")
    parser.add_argument("--device", action="append", help="by default cpu and xla-cpu")
    parser.add_argument("--optimized", action="store_true", help="let XLA optimize as it does for users")
    parser.add_argument("names", nargs="*", metavar="FAMILY_OR_OP")
    options = parser.parse_args()
    devices = options.device or ["cpu", "xla-cpu"]
    cases = load_cases(options.names)
    if not cases:
        sys.exit("no case has such a family or op")

    workers = min(len(os.sched_getaffinity(0)), MOST_WORKERS, 1 + len(cases) // CASES_WORTH_A_WORKER)
    with ProcessPoolExecutor(workers) as pool:
        shares = list(pool.map(partial(judge, options, devices, workers), range(workers)))
    failed, with_gradients = [], 0
    for index, case in enumerate(cases):
        lines, has_gradients = shares[index % workers][index // workers]
        with_gradients += has_gradients
        if lines:
            failed.append(case)
            print(f"FAILED {case}", *lines, sep="\n   ")
    passed = f"{len(cases) - len(failed)} of {len(cases)} cases pass on {', '.join(devices)}"
    print(f"{passed}; {with_gradients} have gradients")

    passing = {case.op for case in cases if not case.refusal} - {case.op for case in failed}
    uncovered = [] if options.names else list(coverage_problems(passing))
    sys.exit("\n".join(uncovered) or bool(failed))


if __name__ == "__main__":
    main()
