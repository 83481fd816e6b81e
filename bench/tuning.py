"""Each peer's best settings: the record of them, and the search that makes it."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from cases import Case
from contenders import BENCH, MALLOC_TUNABLES, RunError, Settings, log, run_peer

RECORD = BENCH / "best_settings.json"


def read_record() -> dict[str, dict[str, Settings]]:
    record: dict[str, dict[str, Settings]] = json.loads(RECORD.read_text())
    return record


def choices(peer: str, case: Case) -> dict[str, list[Any]]:
    """Each setting that may matter to this peer on this case, with its values."""
    options: dict[str, list[Any]] = {"malloc": list(MALLOC_TUNABLES)}
    if not case.slow:
        options["one_thread"] = [False, True]
    if not case.slow and peer != "pytorch":
        options["steps_per_execution"] = [1, 10, 50, 500] if case.model == "nonneg" else [1, 10, 50]
    if peer == "jax":
        options["async_dispatch"] = [True, False]
        options["xla_flags"] = ["", "--xla_cpu_use_onednn=true --xla_cpu_experimental_onednn_custom_call=true"]
    elif peer == "tensorflow":
        options["jit_compile"] = [False, True]
        options["onednn"] = [True, False]
    else:
        options["compile"] = [False, True]
        options["optimizer"] = ["plain", "foreach", "compiled"] + ["fused"] * (case.model != "big-mlp")
        options["channels_last"] = [True, False] if "conv" in case.model else []
    return options


def trial(peer: str, case: Case, settings: Settings, data: Path) -> float:
    try:
        step_ms: float = run_peer(peer, case, settings, data)["step_ms"]
    except RunError as error:
        log(f"  {json.dumps(settings)}: {error}")
        return float("inf")
    log(f"  {json.dumps(settings)}: {step_ms:.3f} ms")
    return step_ms


def tune(peer: str, case: Case, data: Path) -> None:
    """Starts from the recorded settings, tries each other value of each in turn, and records the fastest."""
    log(f"Tuning {peer} on {case.model}")
    short = replace(case, steps=max(1, case.steps // 2))
    record = read_record()
    best = record[case.model][peer]
    best_ms = trial(peer, short, best, data)
    for name, values in choices(peer, case).items():
        for value in [value for value in values if value != best.get(name, values[0])]:
            settings = best | {name: value}
            if (step_ms := trial(peer, short, settings, data)) < best_ms:
                best, best_ms = settings, step_ms
    record[case.model][peer] = best
    draft = RECORD.with_suffix(".tmp")
    draft.write_text(json.dumps(record, indent=2) + "\n")
    draft.replace(RECORD)
