"""What every peer shares: the task that it is given, its data, and the rounds in which it is timed."""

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

WORDS = 20_000  # Of the text classifiers.
TOKENS = 8000  # Of the language models.
ITEMS = 200_000  # Of the recommender.
PREDICTED_ROWS = 100
SERVED_ROWS = 64
# The first compiles, and the second fills the allocator's pools. Dense kernels then take the same time at any step.
WARMUP_LAPS = 2


@dataclass(frozen=True)
class Task:
    model: str
    variant: str
    batch_size: int
    data: str
    settings: dict[str, Any]

    @staticmethod
    def from_command_line() -> "Task":
        return Task(**json.loads(sys.argv[1]))

    def load(self, steps_per_lap: int = 1) -> tuple[Any, Any]:
        """Returns inputs and targets, cut to whole laps so that no peer compiles again for a short batch."""
        with np.load(self.data) as arrays:
            x, y = arrays["x"], arrays["y"]
        rows = len(x) - len(x) % (self.batch_size * steps_per_lap)
        return x[:rows], y[:rows]


def read_idx(path: Path) -> Any:
    content = path.read_bytes() if path.exists() else gzip.decompress(path.with_suffix(".gz").read_bytes())
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape).copy()


class Rounds:
    """Answers after the warm-up and after each round, and then waits to be told the next round's seconds.

    A lap goes from the end of one step to the end of a later one, so that fetching a batch counts.
    """

    def __init__(self, version: str, weights: int, steps_per_lap: int = 1, warmup_laps: int = WARMUP_LAPS) -> None:
        self.identity = {"version": version, "weights": weights}
        self.steps_per_lap = steps_per_lap
        self.warmup_laps = warmup_laps
        self.laps = 0
        self.lap_seconds: list[float] = []
        self.lap_start = self.round_end = time.perf_counter()
        self.epoch_start = self.skipped_lap = 0

    def begin_epoch(self) -> None:
        """An epoch's first lap may set up the data again. It is not timed, unless it is the epoch's only one."""
        self.skipped_lap = self.laps + 1 if self.laps > self.epoch_start + 1 else 0
        self.epoch_start = self.laps
        self.lap_start = time.perf_counter()

    def end_lap(self, loss: Any = 0) -> None:
        """Exits when there is no further round."""
        now = time.perf_counter()
        self.laps += 1
        if self.laps != self.skipped_lap:
            self.lap_seconds.append(now - self.lap_start)
        self.lap_start = now
        if self.laps < self.warmup_laps or now < self.round_end or not self.lap_seconds:
            return
        self.answer(float(loss))
        seconds = float(sys.stdin.readline() or sys.exit())
        self.lap_seconds.clear()
        self.lap_start = time.perf_counter()
        self.round_end = self.lap_start + seconds

    def answer(self, loss: float) -> None:
        peak_kib = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        figures = {
            "steps": self.laps * self.steps_per_lap,
            "step_ms": 1000 * statistics.median(self.lap_seconds) / self.steps_per_lap,
            "loss": loss,
            "peak_memory_bytes": int(peak_kib) * 1024,
        }
        print(json.dumps(self.identity | figures), flush=True)


def predict_rows(task: Task, rounds: Rounds, predict: Callable[[Any], Any], to_tensor: Callable[[Any], Any]) -> None:
    """A lap predicts each row in turn. The rows are the peer's own tensors already, and so are the results."""
    rows = [to_tensor(row[np.newaxis]) for row in task.load()[0][:PREDICTED_ROWS]]
    while True:
        for row in rows:
            predict(row)
        rounds.end_lap()
