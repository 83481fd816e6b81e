"""Measures Kerata beside its peers, and says which of its targets it meets. Run again, it goes on where it stopped."""

import argparse
import json
import os
import platform
import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path

import report
import serving
import through_python
import tuning
from cases import CASES, LONG_SEQUENCE, MNIST_STEPS, VARIANTS, Case
from contenders import (
    BENCH,
    CORES,
    PEERS,
    Entrant,
    Result,
    RunError,
    kerata_bench,
    kerata_entrant,
    log,
    peer_entrant,
    race,
)
from files import digest, find_mnist, save_text, write_cases


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, found {text}")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    has_bf16 = "avx512_bf16" in report.instruction_sets() and not os.environ.get("KERATA_MAX_ISA")
    rows = list(VARIANTS) if has_bf16 else ["f32", "python", "predict", "serve", "int8"]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", choices=VARIANTS, default=rows, help="bf16 and accuracy need a CPU that has bf16")
    add("--models", nargs="+", choices=CASES, default=list(CASES))
    add("--peers", nargs="*", choices=PEERS, help=f"by default the one or two that {tuning.RECORD.name} has ahead")
    add("--rounds", type=count, default=5, help="how many turns each contender has")
    add("--seconds", type=float, default=0.8, help="the least that a turn lasts")
    add("--restart", action="store_true", help="measure these rows again, even if they are saved")
    add("--record", action="store_true", help=f"first renew the figures in {tuning.RECORD.name}")
    add("--tune", action="store_true", help="the same, after trying each of the peers' settings; this takes hours")
    add("--full-training", action="store_true", help="measure accuracy after five epochs; this takes an hour")
    add("--seeds", type=count, default=1, help="how many runs an accuracy is the mean of")
    add("--data", type=Path, help="a folder with MNIST's IDX files, or with mnist.npz")
    add("--build", type=Path, default=BENCH.parent / "build", help="where Kerata is built, and the results go")
    add("--generated", type=Path, help="where the models and their data are written (default: BUILD/bench-cases)")
    add("--package", type=Path, help="a folder that holds keras_kerata (default: BUILD/bench-python)")
    arguments = parser.parse_args()
    arguments.build = arguments.build.resolve()
    arguments.package = (arguments.package or arguments.build / "bench-python").resolve()
    arguments.generated = (arguments.generated or arguments.build / "bench-cases").resolve()
    if "python" in arguments.rows and not (arguments.package / "keras_kerata").is_dir():
        parser.error(f"expected keras_kerata in {arguments.package}; `make bench` unpacks the wheel there")
    if not has_bf16 and {"bf16", "accuracy"} & set(arguments.rows):
        parser.error("this CPU has no bf16 products, so those rows would be measured in f32")
    return arguments


def rival_cases(case: Case) -> list[Case]:
    """What the peers run. One that is faster in f32 than in bf16 counts with that."""
    others = ["f32"] if case.variant == "bf16" else ["lean"] if case.memory_target else []
    return [case, *(replace(case, variant=variant) for variant in others)]


def rivals(case: Case, arguments: argparse.Namespace) -> dict[str, tuple[str, Case, Result]]:
    """By name, each peer with what it runs and its settings."""
    chosen = {}
    for rival in rival_cases(case):
        peers = tuning.nearest_peers(rival)
        if case.variant == "bf16" and rival != case:
            peers = peers[:1]
        if case == LONG_SEQUENCE and rival != case:
            peers = list(dict.fromkeys(["pytorch", *peers]))  # Its target for memory is plain PyTorch's.
        for peer in peers if arguments.peers is None else arguments.peers:
            suffix = f", {rival.variant}" if rival.variant in ("lean", "bf16") else ""
            chosen[PEERS[peer] + suffix] = (peer, rival, tuning.best_settings(peer, rival))
    return chosen


def kerata_entrants(case: Case, arguments: argparse.Namespace) -> dict[str, Entrant]:
    def entrant(mode: str, threads: int = 0) -> Entrant:
        return kerata_entrant(arguments.build / "bin/bench_contender", case, arguments.generated, mode, threads)

    if case.variant == "predict":
        return {report.KERATA: entrant("predictor"), report.MODEL_PREDICT: entrant("predict")}
    entrants = {report.KERATA: entrant(case.variant)}
    if case.variant == "f32" and CORES > 1:
        entrants[report.ONE_THREAD] = entrant("f32", 1)
    if case.variant == "f32" and CORES > 2:
        entrants[report.TWO_THREADS] = entrant("f32", 2)
    return entrants


def accuracy(case: Case, precision: str, arguments: argparse.Namespace) -> Result:
    steps = MNIST_STEPS[case.model][arguments.full_training]
    flags = [case.model, "--device=cpu", f"--data={find_mnist(arguments.data)}", f"--precision={precision}"]
    flags += ["--warmup=1", f"--steps={steps - 1}"]
    runs = [kerata_bench(arguments.build / "bin/kerata", *flags, f"--seed={seed}") for seed in range(arguments.seeds)]
    return {"accuracy": statistics.mean(run["accuracy"] for run in runs)}


def measure(case: Case, arguments: argparse.Namespace) -> report.Results:
    if case.variant == "accuracy":
        return {report.KERATA: accuracy(case, "bf16", arguments), report.KERATA_F32: accuracy(case, "f32", arguments)}
    if case.variant == "python":
        return through_python.measure(case, arguments)
    if case.variant in ("serve", "int8"):
        return serving.measure(case, arguments, method(case, arguments)["peers"])
    entrants = kerata_entrants(case, arguments)
    for name, (peer, rival, settings) in rivals(case, arguments).items():
        entrants[name] = peer_entrant(peer, rival, arguments.generated, settings)
    return race(entrants, arguments.rounds, arguments.seconds)


def method(case: Case, arguments: argparse.Namespace) -> Result:
    """A saved case is measured again if this has changed."""
    if case.variant == "accuracy":
        return {"full_training": arguments.full_training, "seeds": arguments.seeds}
    timing = {"rounds": arguments.rounds, "seconds": arguments.seconds, "warmup": case.warmup}
    if case.variant == "python":
        return timing | through_python.method(case, arguments)
    if case.variant in ("serve", "int8"):
        return timing | serving.method(case, arguments)
    settings = {name: settings for name, (_, _, settings) in rivals(case, arguments).items()}
    return timing | {"peers": settings}


def identity(build: Path) -> Result:
    """Figures belong in one table only if all this is the same."""
    binaries = [build / "bin/bench_contender", build / "lib/libkerata.so"]
    if not all(binary.is_file() for binary in binaries):
        raise SystemExit(f"Expected {' and '.join(map(str, binaries))}; `make bench` builds them")
    peers = sorted([*BENCH.glob("peers/*.py"), *BENCH.parent.glob("tools/pins/bench-*")])
    machine = {"hardware": report.describe_hardware(), "host": platform.node()}
    return machine | {"kerata": digest(binaries), "cap": os.environ.get("KERATA_MAX_ISA"), "peers": digest(peers)}


def main() -> int:
    arguments = parse_arguments()
    cases = [case for rows in VARIANTS if rows in arguments.rows for case in VARIANTS[rows]]
    cases = [case for case in cases if case.model in arguments.models]
    if not cases:
        raise SystemExit("No row is of both those kinds and those models")
    output = arguments.build / "bench.json"
    run: Result = {"identity": identity(arguments.build), "cases": {}, "failed": {}}
    saved = json.loads(output.read_text()) if output.is_file() else {}
    if saved.get("identity") == run["identity"]:
        run["cases"] = saved["cases"]
    elif saved:
        log(f"{output} is of another Kerata, machine or benchmark, and is replaced")
    write_cases([case.model for case in cases], arguments.generated, arguments.data)

    for case in cases:
        started = time.monotonic()
        try:
            if arguments.tune and case.variant in ("serve", "int8"):
                serving.forget_settings(case, arguments.generated)
            elif (arguments.record or arguments.tune) and case.variant in ("f32", "bf16", "predict"):
                for rival in rival_cases(case):
                    tuning.renew(rival, arguments.peers or PEERS, arguments.generated, arguments.tune)
            used = method(case, arguments)
            if arguments.restart or run["cases"].get(case.name, {}).get("method") != used:
                run["cases"][case.name] = {"method": used, "results": measure(case, arguments)}
            log(f"{report.summary(case, run['cases'][case.name]['results'])} ({time.monotonic() - started:.0f} s)")
        except RunError as error:
            run["cases"].pop(case.name, None)  # The peer that failed might have been the fastest.
            run["failed"][case.name] = str(error)
            log(f"{case.name} failed: {error}")
        save_text(json.dumps(run, indent=2) + "\n", output)
        save_text(report.markdown(run), output.with_suffix(".md"))
    print(report.markdown(run), end="")
    return int(bool(run["failed"]))


if __name__ == "__main__":
    sys.exit(main())
