"""Times steps on MPI ranks of one thread, each on a host in a network namespace, and checks a model of those times."""

import argparse
import gzip
import importlib
import json
import math
import os
import struct
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cases import CASES

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
hosts = importlib.import_module("hosts")
ranks = importlib.import_module("ranks")


@dataclass(frozen=True)
class Run:
    ranks: int
    batch: int
    gigabits: float = math.inf  # Of each host's link.


@dataclass(frozen=True)
class Subject:
    steps: int  # An epoch. The first is not timed.
    epochs: int
    overlap: float  # The share of a row's arithmetic that comes after the largest gradient.
    checks: list[Run]


SUBJECTS = {
    "convnet": Subject(1, 4, 0.6, [Run(2, 100), Run(2, 200, 1), Run(2, 200, 0.5)]),
    "mlp": Subject(4, 8, 0, [Run(2, 4096), Run(2, 1024, 1), Run(2, 1024, 0.1), Run(3, 1024, 0.1), Run(4, 1024, 0.1)]),
}


def gradients_sent(count: int) -> float:
    """By the busiest rank. Ranks beyond a power of two first hand their part to a neighbour, and later get the sum."""
    power = 1 << (count.bit_length() - 1)
    return 2 * (power - 1) / power + (1.5 if count > power else 0)


@dataclass
class StepModel:
    """The formula of docs/distribution.md."""

    gradient_bytes: int
    overlap: float
    fixed: float
    a_row: float
    a_byte: float = 0

    def seconds(self, run: Run) -> float:
        rows = self.a_row * math.ceil(run.batch / run.ranks)
        sent = gradients_sent(run.ranks) * self.gradient_bytes
        return self.fixed + rows + self.a_byte * sent + max(0, sent * 8e-9 / run.gigabits - self.overlap * rows)


def write_head_of_mnist(source: Path, folder: Path) -> None:
    """So few test rows that validating takes no time."""
    for part, rows in (("train", 16384), ("t10k", 8)):
        for kind, sizes in (("images-idx3", [28, 28]), ("labels-idx1", [])):
            file = next(source.glob(f"{part}-{kind}-ubyte*"))
            whole = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
            end = 8 + 4 * len(sizes) + rows * math.prod(sizes)
            (folder / f"{part}-{kind}-ubyte").write_bytes(whole[:4] + struct.pack(">I", rows) + whole[8:end])


def measure(name: str, run: Run, folder: Path, apart: bool = True) -> float:
    subject = SUBJECTS[name]
    command = [hosts.KERATA, "train", name, "--data", folder, "--device", "cpu", "--threads", 1, "--json"]
    command += ["--batch-size", run.batch, "--steps-per-epoch", subject.steps, "--epochs", subject.epochs]
    command += ["--output", folder / "model.keras"]
    with ranks.Cluster(run.ranks, folder) as cluster:
        for host in cluster.hosts if math.isfinite(run.gigabits) else []:
            host.limit_rate(run.gigabits * 1e9)
        cores = sorted(
            os.sched_getaffinity(0)
        )  # As on real hosts, a rank keeps to a core, its own if there are enough.
        job = cluster.start([["taskset", "-c", cores[i % len(cores)], *command] for i in range(run.ranks)], apart)
        out, said = job.communicate()
    if job.returncode != 0:
        sys.exit(said)
    timed = sorted(json.loads(out)["epoch_seconds"][1:])
    return float(timed[len(timed) // 2] / subject.steps)


def report(name: str, folder: Path) -> None:
    batch = CASES[name].batch_size
    fitted = {run: measure(name, run, folder) for run in (Run(1, batch), Run(1, batch // 2), Run(2, batch))}
    one, half, two = fitted.values()
    model = StepModel(4 * CASES[name].weights, SUBJECTS[name].overlap, 2 * half - one, 2 * (one - half) / batch)
    if model.fixed < 0:  # Noise, or a cache that the smaller batch fits better: fit a line through the origin.
        model.fixed, model.a_row = 0, (4 * one + 2 * half) / (5 * batch)
    model.a_byte = (two - model.seconds(Run(1, batch // 2))) / model.gradient_bytes
    shared = measure(name, Run(2, batch), folder, apart=False)
    print(f"\n{name}: {model}\ntwo ranks against one: {one / two:.2f} over TCP, {one / shared:.2f} on one host\n")
    print("| ranks | batch | link, Gbit/s | measured, ms | model, ms |\n" + "| --- " * 5 + "|")
    for run in [*fitted, *SUBJECTS[name].checks]:
        seconds = fitted.get(run) or measure(name, run, folder)
        predicted = "fitted" if run in fitted else f"{model.seconds(run) * 1e3:.4g}"
        print(f"| {run.ranks} | {run.batch} | {run.gigabits} | {seconds * 1e3:.4g} | {predicted} |", flush=True)

    links = (1, 10, 100)
    print(
        "\n| hosts | batch |" + "".join(f" speed-up at {link} Gbit/s |" for link in links) + "\n" + "| --- " * 5 + "|"
    )
    for count in (8, 64):
        for rows in (batch, batch * count):
            gains = (
                model.seconds(Run(1, batch)) * rows / batch / model.seconds(Run(count, rows, link)) for link in links
            )
            print(f"| {count} | {rows} |" + "".join(f" {gain:.1f} |" for gain in gains))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of MNIST's IDX files")
    parser.add_argument("--models", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    options = parser.parse_args()
    hosts.isolate()
    with tempfile.TemporaryDirectory() as folder:
        write_head_of_mnist(options.data, Path(folder))
        for name in options.models:
            report(name, Path(folder))


if __name__ == "__main__":
    main()
