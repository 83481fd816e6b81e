"""Times the epochs of `mlp` here, and on a worker behind a line with a delay. Both hosts are network namespaces."""

import argparse
import importlib
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/support"))
hosts = importlib.import_module("hosts")


def time_epochs(host: Any, command: list[str], environment: dict[str, str]) -> tuple[list[float], list[float]]:
    """The epochs after the first: as the program reports them, and from one printed line to the next."""
    process = host.start(command, environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    ends = [time.monotonic() for line in process.stderr if line.startswith("Epoch")]
    if process.wait() != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return json.load(process.stdout)["epoch_seconds"][1:], [b - a for a, b in itertools.pairwise(ends)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kerata", default=hosts.KERATA)
    parser.add_argument("--data", default="mnist")
    parser.add_argument("--delay", type=float, default=20, help="milliseconds, each way")
    parser.add_argument("--epochs", default="8")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each, taken in turn")
    arguments = parser.parse_args()
    hosts.isolate()

    with hosts.Network() as network, tempfile.TemporaryDirectory() as folder:
        server, laptop = network.add_host(), network.add_host(delay=arguments.delay / 1000)
        serve = [arguments.kerata, "serve", "--device", "cpu", "--listen", server.address, "--credentials", folder]
        url = server.start(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout.readline().split()[-1]
        train = [arguments.kerata, "train", "mlp", "--data", arguments.data, "--epochs", arguments.epochs, "--json"]
        train += ["--output", f"{folder}/mlp.keras"]
        runs: dict[str, list[tuple[list[float], list[float]]]] = {"cpu": [], url: []}
        for _ in range(arguments.rounds):
            for device, found in runs.items():
                found.append(
                    time_epochs(laptop, [*train, "--device", device], {"KERATA_CREDENTIALS": f"{folder}/client.pem"})
                )
    for column, name in enumerate(["epoch_seconds", "line to line"]):
        local, remote = (statistics.median(s for run in found for s in run[column]) for found in runs.values())
        print(f"{name}: {local:.3f} s here, {remote:.3f} s on the worker, {remote / local:.3f} times as long")


if __name__ == "__main__":
    main()
