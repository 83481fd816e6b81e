"""What every peer shares: the task that it is given, its data, and the clock."""

import gzip
import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

TABLE_ROWS = 32_000
VOCABULARY = 8000
PREDICTED_ROWS = 100


@dataclass(frozen=True)
class Task:
    model: str
    batch_size: int
    warmup: int
    steps: int
    data: str
    settings: dict[str, Any]
    started: float  # The monotonic clock just before this process was made.
    precision: str = "f32"
    predict: bool = False  # One row at a time, in place of training.

    @staticmethod
    def from_command_line() -> "Task":
        return Task(**json.loads(sys.argv[1]))

    def load(self, steps_per_call: int = 1) -> tuple[Any, Any]:
        """Returns inputs and targets, cut to whole calls so that no peer compiles again for a short batch."""
        if self.model == "nonneg":
            random = np.random.default_rng(0)
            x = random.random((TABLE_ROWS, 57), dtype=np.float32)
            y = x @ random.random((57, 3), dtype=np.float32) / 57
        elif self.data.endswith(".npz"):
            with np.load(self.data) as arrays:
                x, y = arrays["x_train"], arrays["y_train"]
        else:
            x = read_idx(Path(self.data) / "train-images-idx3-ubyte")
            y = read_idx(Path(self.data) / "train-labels-idx1-ubyte")
        rows = len(x) - len(x) % (self.batch_size * steps_per_call)
        return x[:rows], y[:rows]


def read_idx(path: Path) -> Any:
    content = path.read_bytes() if path.exists() else gzip.decompress(path.with_suffix(".gz").read_bytes())
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape).copy()


class Stopwatch:
    """Times whole steps, from the end of one call to the end of the next, so that fetching a batch counts."""

    def __init__(self, task: Task, steps_per_call: int = 1) -> None:
        self.task = task
        self.steps_per_call = steps_per_call
        self.warmup_calls = -(-task.warmup // steps_per_call)
        self.first_call_end = 0.0
        self.lap_start = time.monotonic()
        self.laps: list[float] = []

    def restart(self) -> None:
        self.lap_start = time.monotonic()

    def lap(self) -> None:
        now = time.monotonic()
        self.first_call_end = self.first_call_end or now
        self.laps.append(now - self.lap_start)
        self.lap_start = now

    def done(self) -> bool:
        return (len(self.laps) - self.warmup_calls) * self.steps_per_call >= self.task.steps

    def report(self, version: str, weights: int, loss: float | None = None) -> None:
        timed = self.laps[self.warmup_calls :]
        step = statistics.median(timed) / self.steps_per_call
        peak_kib = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        result = {
            "step_ms": step * 1000,
            "first_step_seconds": self.first_call_end - self.task.started - (self.steps_per_call - 1) * step,
            "peak_memory_bytes": int(peak_kib) * 1024,
            "warmup": self.warmup_calls * self.steps_per_call,
            "steps": len(timed) * self.steps_per_call,
            "version": version,
            "weights": weights,
            "loss": loss,
        }
        print(json.dumps(result))


def time_predictions(task: Task, predict: Callable[[Any], Any], to_tensor: Callable[[Any], Any]) -> Stopwatch:
    """A lap predicts each row in turn. The rows are the peer's own tensors already, and so are the results."""
    rows = [to_tensor(row[np.newaxis]) for row in task.load()[0][:PREDICTED_ROWS]]
    stopwatch = Stopwatch(task, PREDICTED_ROWS)
    while not stopwatch.done():
        for row in rows:
            predict(row)
        stopwatch.lap()
    return stopwatch
