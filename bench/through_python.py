"""Measures Keras on Kerata: its step beside that in C++, and its time to the first step beside the other backends'."""

import math
from argparse import Namespace
from dataclasses import replace
from functools import cache
from pathlib import Path

from cases import CASES, STEPS_PER_EXECUTION, Case
from contenders import (
    Result,
    Settings,
    keras_on_kerata_entrant,
    kerata_entrant,
    peer_entrant,
    race,
    time_to_answer,
)
from files import digest, write_cases
from report import KERAS_BACKENDS, KERAS_ON_KERATA, KERATA, Results

FIRST_STEP = {"malloc": "default", "warmup_laps": 1}
SMALL_CASE = CASES["tabular"]
# The two steps differ by less than a shared machine's speed does within a second, so the turns are more and shorter.
TURNS_OF_ROUND = 3


def backends(arguments: Namespace) -> list[str]:
    return [name for name in KERAS_BACKENDS if name == "kerata" or arguments.peers is None or name in arguments.peers]


def settings(case: Case) -> Settings:
    steps = STEPS_PER_EXECUTION.get(case.model, 1)
    return {"steps_per_execution": steps, "warmup_laps": math.ceil(case.warmup / steps)}


def method(case: Case, arguments: Namespace) -> Result:
    files = sorted(file for pattern in ("*.py", "*.so*") for file in arguments.package.rglob(pattern))
    return {"package": digest(files), "settings": settings(case), "backends": backends(arguments)}


def first_step(backend: str, case: Case, folder: Path, package: Path) -> Result:
    if backend == "kerata":
        return time_to_answer(KERAS_ON_KERATA, keras_on_kerata_entrant(package, case, folder, FIRST_STEP))
    return time_to_answer(KERAS_BACKENDS[backend], peer_entrant(backend, case, folder, FIRST_STEP))


@cache
def warm_the_page_cache(backend: str, folder: Path, package: Path) -> None:
    write_cases([SMALL_CASE.model], folder, None)
    first_step(backend, SMALL_CASE, folder, package)


def measure(case: Case, arguments: Namespace) -> Results:
    case, folder, package = replace(case, variant="f32"), arguments.generated, arguments.package
    entrants = {
        KERATA: kerata_entrant(arguments.build / "bin/bench_contender", case, folder, "f32"),
        KERAS_ON_KERATA: keras_on_kerata_entrant(package, case, folder, settings(case)),
    }
    results = race(entrants, arguments.rounds * TURNS_OF_ROUND, arguments.seconds / TURNS_OF_ROUND)
    for backend in backends(arguments):
        warm_the_page_cache(backend, folder, package)
        results[f"{KERAS_BACKENDS[backend]}, first step"] = first_step(backend, case, folder, package)
    return results
