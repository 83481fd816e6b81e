"""Trains mlp from TFRecords: its speed against the same rows in memory, and its peak memory over many gigabytes."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from contenders import BENCH, install

EPOCHS = 4
ROUNDS = 3


def prepare(mnist: Path, folder: Path, gigabytes: float) -> None:
    """Has TensorFlow write MNIST's training part, and repeats those records to fill the large shards."""
    python = install("tensorflow") / "bin/python"
    subprocess.run([python, BENCH / "peers/write_tfrecords.py", mnist, folder], check=True)
    records = b"".join(shard.read_bytes() for shard in sorted((folder / "small").iterdir()))
    shards = int(gigabytes * 1e9 / len(records)) + 1
    (folder / "large").mkdir(exist_ok=True)
    for shard in range(shards):
        (folder / f"large/train-{shard:05}-of-{shards:05}").write_bytes(records)


def train(kerata: Path, data: Path, epochs: int) -> tuple[list[float], int]:
    """Each epoch's seconds, and the process's largest resident size in bytes."""
    command = [str(kerata), "train", "mlp", "--device", "cpu", "--data", str(data), "--epochs", str(epochs), "--json"]
    command += ["--output", str(data.with_suffix(".keras"))]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return json.loads(output)["epoch_seconds"], usage.ru_maxrss * 1024


def compare_speed(kerata: Path, folder: Path) -> None:
    seconds: dict[str, list[float]] = {"arrays.npz": [], "small": []}
    for _ in range(ROUNDS):
        for name, found in seconds.items():
            # The first epoch's shuffle buffer is filled before its clock starts.
            found += train(kerata, folder / name, EPOCHS)[0][1:]
    memory, records = (statistics.median(found) for found in seconds.values())
    print(f"an epoch: {memory:.3f} s from memory, {records:.3f} s from TFRecords, {memory / records:.0%} of the speed")


def measure_memory(kerata: Path, folder: Path) -> None:
    size = sum(shard.stat().st_size for shard in (folder / "large").iterdir())
    (seconds,), peak = train(kerata, folder / "large", 1)
    print(f"{size / 1e9:.2f} GB of TFRecords: {seconds:.1f} s, peak memory {peak / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the files go; delete it afterwards")
    parser.add_argument("--prepare", type=Path, metavar="MNIST", help="write the files, from this folder of IDX files")
    parser.add_argument("--gigabytes", type=float, default=4, help="how much to write")
    parser.add_argument("--only", choices=["speed", "memory"])
    parser.add_argument("--kerata", type=Path, default=BENCH.parent / "build/bin/kerata")
    arguments = parser.parse_args()
    if arguments.prepare:
        prepare(arguments.prepare, arguments.folder, arguments.gigabytes)
        return
    if arguments.only != "memory":
        compare_speed(arguments.kerata, arguments.folder)
    if arguments.only != "speed":
        measure_memory(arguments.kerata, arguments.folder)


if __name__ == "__main__":
    main()
