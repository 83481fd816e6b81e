"""Times a training step of each reference model in Kerata and in its peers, one process at a time."""

import argparse
import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import tuning
from cases import CASES, Case
from contenders import BENCH, CONTENDERS, PEERS, Result, RunError, install, log, run_kerata, run_peer
from report import describe_hardware, markdown


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, found {text}")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    build = BENCH.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="name none for Kerata alone")
    parser.add_argument("--no-kerata", action="store_true", help="run only the peers")
    parser.add_argument("--steps", type=count, help="how many steps to time (default: by model)")
    parser.add_argument("--warmup", type=count, help="how many steps come before those, for all alike (default: 12)")
    parser.add_argument("--tune", action="store_true", help=f"first try all settings, and update {tuning.RECORD.name}")
    parser.add_argument("--data", type=Path, help="a folder with MNIST's IDX files, or with mnist.npz")
    parser.add_argument("--kerata", type=Path, default=build / "bin/kerata", help="the program")
    parser.add_argument("--output", type=Path, default=build / "bench.json", help="where the results are saved")
    return parser.parse_args()


def find_mnist(given: Path | None) -> Path:
    """Returns a folder of IDX files or an .npz, from the given place or else from those where Kerata looks."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kerata"
    usual = [
        *(Path(os.environ[name]) for name in ("KERATA_TEST_DATA", "KERATA_DATA") if os.environ.get(name)),
        Path(os.environ.get("KERATA_CACHE") or cache) / "datasets",
        Path(os.environ.get("KERAS_HOME") or Path.home() / ".keras") / "datasets",
    ]
    places = [given] if given else usual
    for folder in (folder for place in places for folder in (place / "mnist", place)):
        if any(folder.glob("train-images-idx3-ubyte*")):
            return folder.resolve()
        if (folder / "mnist.npz").is_file():
            return folder.resolve() / "mnist.npz"
    raise SystemExit(
        f"Found no MNIST in {', '.join(map(str, places))}.\n"
        "Name its folder (make bench DATA=FOLDER), or download it with: kerata train mlp --data mnist"
    )


def plan(case: Case, contender: str, arguments: argparse.Namespace) -> Case:
    case = case.for_peer() if contender in PEERS else case
    return replace(case, warmup=arguments.warmup or case.warmup, steps=arguments.steps or case.steps)


def measure(contender: str, case: Case, program: Path, data: Path) -> Result:
    try:
        if contender in PEERS:
            result = run_peer(contender, case, tuning.read_record()[case.model][contender], data)
        else:
            result = run_kerata(program, case, data)
    except RunError as error:
        log(f"{case.model}, {CONTENDERS[contender]}: {error}")
        return {"error": str(error)}
    log(f"{case.model}, {CONTENDERS[contender]}: {result['step_ms']:.3f} ms a step")
    return result


def save(run: dict[str, Any], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    draft.write_text(json.dumps(run, indent=2) + "\n")
    draft.replace(path)


def main() -> int:
    arguments = parse_arguments()
    data = find_mnist(arguments.data)
    if not arguments.no_kerata and not arguments.kerata.is_file():
        raise SystemExit(f"{arguments.kerata} is not there; run `make` first")
    for peer in arguments.peers:
        install(peer)

    results: dict[str, dict[str, Result]] = {model: {} for model in arguments.models}
    run = {"hardware": describe_hardware(), "results": results}
    for model in arguments.models:
        for contender in ([] if arguments.no_kerata else ["kerata"]) + arguments.peers:
            case = plan(CASES[model], contender, arguments)
            if arguments.tune and contender in PEERS:
                tuning.tune(contender, case, data)
            results[model][contender] = measure(contender, case, arguments.kerata.resolve(), data)
            save(run, arguments.output)
    print(markdown(run))
    return int(any("error" in result for row in results.values() for result in row.values()))


if __name__ == "__main__":
    sys.exit(main())
