"""Measures Kerata beside its peers, one process at a time, and says which of its targets it meets."""

import argparse
import math
import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path

import tuning
from cases import CASES, Case
from contenders import BENCH, CONTENDERS, PEERS, Result, RunError, install, log, run_kerata, run_peer, run_predictor
from files import Files, save_json, save_text
from report import describe_hardware, markdown
from targets import GROUPS, Entrant, Row, all_rows, judge

# A rival this many times slower than the best is not timed again: a bad spell of the machine would not explain that.
HOPELESS = 2.0


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, found {text}")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    build = BENCH.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", choices=GROUPS, default=list(GROUPS), help="the kinds of row")
    add("--models", nargs="+", choices=CASES, default=list(CASES))
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="name none for Kerata alone")
    add("--all-peers", action="store_true", help=f"also run those that {tuning.RECORD.name} has well behind")
    add("--record", action="store_true", help=f"run all peers, and write their figures to {tuning.RECORD.name}")
    add("--tune", action="store_true", help="the same, after trying all their settings")
    add("--steps", type=count, help="how many steps to time (default: by model)")
    add("--warmup", type=count, help="how many steps come before those, for all alike (default: 12)")
    add("--rounds", type=count, default=2, help="how often each is timed; its fastest round counts")
    add("--full-training", action="store_true", help="measure accuracy after five epochs; this takes an hour")
    add("--seeds", type=count, default=1, help="how many runs an accuracy is the mean of")
    add("--data", type=Path, help="a folder with MNIST's IDX files, or with mnist.npz")
    add("--fashion-data", type=Path, help="a folder with Fashion-MNIST's IDX files")
    add("--generated", type=Path, default=build / "bench-cases", help="where other models and data are written")
    add("--kerata", type=Path, default=build / "bin/kerata", help="the program")
    add("--output", type=Path, default=build / "bench.json", help="where the results are saved; an .md goes beside it")
    arguments = parser.parse_args()
    arguments.record |= arguments.tune
    arguments.all_peers |= arguments.record
    arguments.rounds = 1 if arguments.record else arguments.rounds
    return arguments


class Benchmark:
    """Runs each contender at most once a round on each case, however many rows use it, and keeps its fastest run."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.files = Files({"mnist": arguments.data, "fashion-mnist": arguments.fashion_data}, arguments.generated)
        self.results: dict[tuple[Entrant, bool], Result] = {}
        self.timed_this_round: set[Entrant] = set()

    def rivals_of(self, row: Row) -> list[Entrant]:
        peers = [entrant for entrant in row.rivals if entrant[0] in self.arguments.peers]
        own = [entrant for entrant in row.rivals if entrant[0] not in PEERS]
        return own + (peers if self.arguments.all_peers else tuning.may_be_best(peers))

    def time_again(self, row: Row) -> None:
        if row.group in ("accuracy", "memory"):
            return
        rivals = {rival: self.measure(*rival, False).get("step_ms", math.inf) for rival in self.rivals_of(row)}
        best = min(rivals.values(), default=0)
        for entrant in [("kerata", row.case), *(rival for rival, ms in rivals.items() if ms <= HOPELESS * best)]:
            earlier = self.measure(*entrant, False)
            if entrant not in self.timed_this_round and "error" not in earlier:
                self.timed_this_round.add(entrant)
                again = self.run(*entrant, False)
                earlier["rounds_ms"].append(again.get("step_ms"))
                if "error" in again or again["step_ms"] < earlier["step_ms"]:
                    self.results[entrant, False] = again | {"rounds_ms": earlier["rounds_ms"]}

    def compare(self, row: Row) -> Result:
        accuracy = row.group == "accuracy"
        ours = self.measure("kerata", row.case, accuracy)
        rivals = [self.measure(contender, case, accuracy) for contender, case in self.rivals_of(row)]
        outcome: Result = {"row": row.label, "group": row.group, "model": row.case.model, "target": row.target}
        if any("error" in result for result in [ours, *rivals]):
            return outcome | {"failed": True}  # The one that failed might have been the best.
        outcome["kerata"] = ours[row.figure]
        if not rivals:
            return outcome
        figure = "step_ms" if row.group == "predict" else row.figure
        best = min(rivals, key=lambda result: result[figure])
        result, met = judge(row, ours[row.figure], best[figure])
        against = {key: best[key] for key in ("contender", "variant")}
        return outcome | {"rival": best[figure], "against": against, "result": result, "met": met}

    def measure(self, contender: str, case: Case, accuracy: bool) -> Result:
        key = (contender, case), accuracy
        if key not in self.results:
            result = self.run(contender, case, accuracy)
            self.results[key] = result | {"rounds_ms": [result.get("step_ms")]}
        return self.results[key]

    def run(self, contender: str, case: Case, accuracy: bool) -> Result:
        if not accuracy and case.variant not in ("lean", "predict"):
            case = replace(case, warmup=self.arguments.warmup or case.warmup, steps=self.arguments.steps or case.steps)
        started = time.monotonic()
        try:
            result = self.time_peer(contender, case) if contender in PEERS else self.time_kerata(case, accuracy)
            summary = f"{result['step_ms']:.4g} ms"
        except RunError as error:
            result, summary = {"error": str(error)}, str(error)
        log(f"{case.name}, {case.data}, {CONTENDERS[contender]}: {summary} ({time.monotonic() - started:.0f} s)")
        return result | {"contender": contender, "model": case.model, "variant": case.variant, "data": case.data}

    def time_peer(self, peer: str, case: Case) -> Result:
        data = self.files.data(case)
        settings = tuning.tune(peer, case, data) if self.arguments.tune else tuning.best_settings(peer, case)
        result = run_peer(peer, case, settings, data)
        if self.arguments.record:
            tuning.remember(peer, case, result)
        return result

    def time_kerata(self, case: Case, accuracy: bool) -> Result:
        program = self.arguments.kerata.resolve()
        if case.variant == "predict":
            return run_predictor(program, case)
        model, data = self.files.model(case), self.files.data(case)
        if not accuracy:
            return run_kerata(program, case, model, data, "--no-test")
        runs = [run_kerata(program, case, model, data, f"--seed={seed}") for seed in range(self.arguments.seeds)]
        accuracies = [run["accuracy"] for run in runs]
        return runs[0] | {"accuracy": statistics.mean(accuracies), "accuracies": accuracies}


def main() -> int:
    arguments = parse_arguments()
    benchmark = Benchmark(arguments)
    rows = [row for row in all_rows(arguments.full_training) if row.group in arguments.rows]
    rows = [row for row in rows if row.case.model in arguments.models]
    if not rows:
        raise SystemExit("No row is of both those kinds and those models")
    if not arguments.kerata.is_file():
        raise SystemExit(f"{arguments.kerata} is not there; run `make` first")
    # Whatever is missing should show now, not in the tenth minute.
    for row in rows:
        try:
            benchmark.files.data(row.case)
        except RunError as error:
            raise SystemExit(f"{row.label}: {error}") from None
        benchmark.files.model(row.case)
        for peer in PEERS.keys() & dict(benchmark.rivals_of(row)):
            install(peer)

    outcomes: dict[int, Result] = {}
    run: Result = {"version": 2, "hardware": describe_hardware(), "peers": arguments.peers}
    for round_number in range(arguments.rounds):
        benchmark.timed_this_round.clear()
        for place, row in enumerate(rows):
            if round_number > 0:
                benchmark.time_again(row)
            outcomes[place] = benchmark.compare(row)
            in_order = sorted(outcomes.values(), key=lambda outcome: list(GROUPS).index(outcome["group"]))
            run |= {"rows": in_order, "runs": list(benchmark.results.values())}
            save_json(run, arguments.output)
            save_text(markdown(run), arguments.output.with_suffix(".md"))
    print(markdown(run))
    return int(any("failed" in outcome for outcome in outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
