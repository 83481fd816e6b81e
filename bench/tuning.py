"""Each peer's best settings and what it measured with them: the record of these, and the search that makes it."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from cases import Case
from contenders import BENCH, MALLOC_TUNABLES, Result, RunError, Settings, log, run_peer
from files import save_json

RECORD = BENCH / "best_settings.json"
# A peer is left out only if the record has it further behind the best than noise could explain.
MARGINS = {"step_ms": 1.3, "peak_memory_bytes": 1.1}


def read_record() -> dict[str, dict[str, Result]]:
    """By case and by peer: `settings`, and the figures of MARGINS where they have been measured."""
    record: dict[str, dict[str, Result]] = json.loads(RECORD.read_text())
    return record


def best_settings(peer: str, case: Case) -> Settings:
    settings: Settings = read_record()[case.name][peer]["settings"]
    return settings


def remember(peer: str, case: Case, result: Result) -> None:
    record = read_record()
    figure = goal_of(case)
    value = float(f"{result[figure]:.3g}") if figure == "step_ms" else result[figure]
    record[case.name][peer] = {"settings": result["settings"], figure: value}
    save_json(record, RECORD)


def goal_of(case: Case) -> str:
    return "peak_memory_bytes" if case.variant == "lean" else "step_ms"


def may_be_best(entrants: list[tuple[str, Case]]) -> list[tuple[str, Case]]:
    """Leaves out those that the record has well behind another at the same goal. One with no recorded figure stays."""
    record = read_record()

    def is_behind(peer: str, case: Case) -> bool:
        goal = goal_of(case)
        figures = [record[other.name][rival].get(goal) for rival, other in entrants]
        best: float = min(filter(None, figures), default=0)
        return bool(record[case.name][peer].get(goal, 0) > best * MARGINS[goal])

    return [entrant for entrant in entrants if not is_behind(*entrant)]


def choices(peer: str, case: Case) -> dict[str, list[Any]]:
    """Each setting that may matter to this peer on this case, with its values."""
    options: dict[str, list[Any]] = {"malloc": list(MALLOC_TUNABLES)}
    training = case.variant != "predict"
    if not case.slow:
        options["one_thread"] = [False, True]
    if training and not case.slow and peer != "pytorch":
        counts = [1, 10, 50, 500] if case.model == "nonneg" else [1, 10, 50] if case.data == "mnist" else [1, 10]
        options["steps_per_execution"] = counts
    if peer == "jax":
        options["async_dispatch"] = [True, False]
        options["xla_flags"] = ["", "--xla_cpu_use_onednn=true --xla_cpu_experimental_onednn_custom_call=true"]
    elif peer == "tensorflow":
        options["jit_compile"] = [False, True]
        options["onednn"] = [True, False]
    elif training:
        options["compile"] = [False, True]
        options["optimizer"] = ["plain", "foreach", "compiled"] + ["fused"] * (not case.model.endswith("-mlp"))
        options["channels_last"] = [True, False] if "conv" in case.model or "resnet" in case.model else []
    else:
        options["compile"] = [False, True, "script"]
    return options


def trial(peer: str, case: Case, settings: Settings, data: Path) -> Result:
    try:
        result = run_peer(peer, case, settings, data)
    except RunError as error:
        log(f"  {json.dumps(settings)}: {error}")
        return {"settings": settings, goal_of(case): float("inf")}
    log(f"  {json.dumps(settings)}: {result['step_ms']:.3f} ms, {result['peak_memory_bytes'] / 2**20:.0f} MiB")
    return result


def tune(peer: str, case: Case, data: Path) -> Settings:
    """Starts from the recorded settings, tries each other value of each in turn, and returns the best."""
    log(f"Tuning {peer} on {case.name}")
    short = replace(case.hurried(), steps=max(1, case.steps // 2))
    best = trial(peer, short, best_settings(peer, case), data)
    for name, values in choices(peer, case).items():
        for value in [value for value in values if value != best["settings"].get(name, values[0])]:
            challenger = trial(peer, short, best["settings"] | {name: value}, data)
            best = min(best, challenger, key=lambda result: result[goal_of(case)])
    settings: Settings = best["settings"]
    return settings
