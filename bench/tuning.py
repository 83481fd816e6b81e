"""Each peer's best settings and what it measured with them: the record of these, and the search that makes it."""

import json
import statistics
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cases import Case
from contenders import BENCH, PEERS, Result, RunError, Settings, log, peer_entrant, race
from files import save_text

RECORD = BENCH / "best_settings.json"
# The second best peer runs too, unless the record has it further behind than noise could explain.
MARGINS = {"step_ms": 1.3, "peak_mib": 1.1}
ONEDNN_IN_XLA = "--xla_cpu_use_onednn=true --xla_cpu_experimental_onednn_custom_call=true"


def read_record() -> dict[str, dict[str, Result]]:
    """By case and by peer: `settings`, and the figure that `goal_of` names."""
    record: dict[str, dict[str, Result]] = json.loads(RECORD.read_text())
    return record


def write_record(record: dict[str, dict[str, Result]]) -> None:
    def lines(peers: dict[str, Result]) -> str:
        return ",\n".join(f'    "{peer}": {json.dumps(entry)}' for peer, entry in peers.items())

    cases = ",\n".join(f'  "{name}": {{\n{lines(peers)}\n  }}' for name, peers in sorted(record.items()))
    save_text(f"{{\n{cases}\n}}\n", RECORD)


def goal_of(case: Case) -> str:
    return "peak_mib" if case.variant == "lean" else "step_ms"


def best_settings(peer: str, case: Case) -> Settings:
    """A case that the record lacks takes those of its model in f32."""
    record = read_record()
    in_f32 = record.get(case.model, {}).get(peer, {}).get("settings", {})
    usual = {"malloc": "give-back"} if case.variant == "lean" else in_f32
    settings: Settings = record.get(case.name, {}).get(peer, {}).get("settings", usual)
    return settings


def nearest_peers(case: Case) -> list[str]:
    """The best one or two. For a case that the record lacks, those of its model in f32, and PyTorch."""
    record, goal = read_record(), goal_of(case)
    figures = {peer: entry[goal] for peer, entry in record.get(case.name, {}).items()}
    if not figures:
        timed = {peer: entry["step_ms"] for peer, entry in record.get(case.model, {}).items()}
        return list(dict.fromkeys([*sorted(timed, key=timed.__getitem__)[:2], "pytorch"]))
    ranked = sorted(figures, key=figures.__getitem__)
    return [peer for peer in ranked[:2] if figures[peer] <= MARGINS[goal] * figures[ranked[0]]]


def choices(peer: str, case: Case) -> dict[str, list[Any]]:
    """Each setting that may matter to this peer on this case, with its values. The first is the default."""
    predicts, timed = case.variant == "predict", case.variant != "lean"
    options: dict[str, list[Any]] = {}
    if timed:
        options = {"malloc": ["keep", "huge-pages", "default"], "one_thread": [False, True]}
    if timed and not predicts and peer in ("jax", "tensorflow"):
        most = {"nonneg": 500, "mlp": 50, "tabular": 50}.get(case.model, 10)
        options["steps_per_execution"] = sorted({1, 10, most})
    if peer == "jax":
        return options | {"async_dispatch": [True, False], "xla_flags": ["", ONEDNN_IN_XLA]}
    if peer == "tensorflow":
        return options | {"jit_compile": [False, True], "onednn": [True, False]}
    if peer == "keras-pytorch":
        return options | ({} if predicts else {"jit_compile": [False, True]})
    if predicts:
        return options | {"compile": [False, True, "script"]}
    optimizers = ["fused", "foreach", "plain", "compiled"]
    return options | {"compile": [False, True], "optimizer": optimizers, "channels_last": [True, False]}


def duel(case: Case, folder: Path, *pair: tuple[str, Settings]) -> tuple[float, float]:
    """Both figures come from the same seconds, so their ratio holds even if the machine's speed does not."""
    entrants = {f"{peer} {settings}": peer_entrant(peer, case, folder, settings) for peer, settings in pair}
    first, second = (
        result["peak_memory_bytes"] / 2**20 if case.variant == "lean" else statistics.median(result["rounds_ms"])
        for result in race(entrants, rounds=3, seconds=0.5).values()
    )
    log(f"{case.name}: {first:.4g} against {second:.4g}: {' against '.join(entrants)}")
    return first, second


def tuned(peer: str, case: Case, folder: Path) -> Settings:
    """Starts from the recorded settings, and tries each other value of each in turn."""
    best = best_settings(peer, case)
    for name, values in choices(peer, case).items():
        for value in [value for value in values if value != best.get(name, values[0])]:
            try:
                held, challenged = duel(case, folder, (peer, best), (peer, best | {name: value}))
            except RunError as error:
                log(str(error))
            else:
                best = best | {name: value} if challenged < held else best
    return best


def renew(case: Case, peers: Iterable[str], folder: Path, search: bool) -> None:
    """Measures each peer against the one that is recorded as best. Two at a time fit in memory where all might not."""
    settings = {peer: best_settings(peer, case) for peer in PEERS}
    settings |= {peer: tuned(peer, case, folder) for peer in peers if search}
    best = nearest_peers(case)[0]
    pairs = {peer: duel(case, folder, (best, settings[best]), (peer, settings[peer])) for peer in PEERS if peer != best}
    anchor = statistics.median(first for first, _ in pairs.values())
    figures = {best: anchor} | {peer: anchor * second / first for peer, (first, second) in pairs.items()}
    entries = {peer: {goal_of(case): float(f"{figures[peer]:.3g}"), "settings": settings[peer]} for peer in PEERS}
    write_record(read_record() | {case.name: entries})
