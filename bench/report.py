"""Shows a run of the benchmark as Markdown."""

import os
import platform
import re
from collections.abc import Callable
from pathlib import Path

from contenders import CONTENDERS, PEERS, Result

INSTRUCTION_SETS = ("avx2", "avx512f", "avx512_bf16", "amx_bf16", "asimd", "sve")
RUN_COLUMNS = ["case", "library", "median step", "in slower rounds", "steps timed", "first step", "peak memory"]


def describe_hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    name = cpu.get("model name", platform.machine())
    if "cpu family" in cpu:
        name += f" (family {cpu['cpu family']}, model {cpu['model']})"
    flags = cpu.get("flags", cpu.get("Features", "")).split()
    memory_kib = int(re.findall(r"MemTotal:\s*(\d+)", Path("/proc/meminfo").read_text())[0])
    parts = [name, f"{len(os.sched_getaffinity(0))} cores", *(flag for flag in INSTRUCTION_SETS if flag in flags)]
    return ", ".join([*parts, f"{memory_kib / 2**20:.0f} GiB"])


def table(columns: list[str], alignments: str, rows: list[list[str]]) -> str:
    rule = ["--:" if alignment == "r" else "---" for alignment in alignments]
    return "\n".join(f"| {' | '.join(row)} |" for row in [columns, rule, *rows])


def duration(ms: float) -> str:
    number, unit = (ms * 1000, "µs") if ms < 1 else (ms, "ms")
    return f"{number:,.0f} {unit}" if number >= 99.95 else f"{number:#.3g} {unit}"


def mebibytes(count: float) -> str:
    return f"{count / 2**20:,.0f} MiB"


def rival_name(outcome: Result) -> str:
    contender, variant = outcome["against"]["contender"], outcome["against"]["variant"]
    if contender == "kerata":
        return "Kerata, one thread" if variant == "one-thread" else "Kerata, f32"
    return PEERS[contender] + (", bf16" if variant == "bf16" else "")


def target_cells(outcome: Result) -> list[str]:
    figure: Callable[[float], str]
    match outcome["group"]:
        case "accuracy":
            figure, result, target = "{:.2%}".format, "{:+.2f} points", "within {:g}"
        case "memory":
            figure, result, target = mebibytes, "{:.2f}", "at most {:g}"
        case _:
            figure, result, target = duration, "{:.2f}x", "{:g}x"
    ours = figure(outcome["kerata"]) if "kerata" in outcome else "failed"
    goal = target.format(outcome["target"]) if outcome["target"] else ""
    if "rival" not in outcome:
        return [outcome["row"], ours, "", "", "", goal, ""]
    met = {True: "yes", False: "**no**", None: ""}[outcome["met"]]
    theirs = [figure(outcome["rival"]), rival_name(outcome)]
    return [outcome["row"], ours, *theirs, result.format(outcome["result"]), goal, met]


def run_cells(run: Result) -> list[str]:
    parts = [f"`{run['model']}`", run["variant"], "Fashion-MNIST" * (run["data"] == "fashion-mnist")]
    names = [", ".join(filter(None, parts)), CONTENDERS[run["contender"]]]
    if "error" in run:
        return [*names, "failed", "", "", "", ""]
    times = [duration(run["step_ms"]), ", ".join(map(duration, sorted(run["rounds_ms"])[1:]))]
    if run["variant"] == "predict":
        return [*names, *times, "", "", ""]
    steps = f"{run['warmup'] + 1} to {run['warmup'] + run['steps']}"
    first_step = f"{run['first_step_seconds']:.2f} s"
    return [*names, *times, steps, first_step, mebibytes(run["peak_memory_bytes"])]


def markdown(run: Result) -> str:
    """The targets, the hardware and the versions, and then each process that was run."""
    targets = [target_cells(outcome) for outcome in run["rows"]]
    runs = [run_cells(each) for each in run["runs"]]
    versions = dict.fromkeys(each["version"] for each in run["runs"] if "version" in each)
    notes = [f"- Hardware: {run['hardware']}.", f"- Versions: {'; '.join(versions)}."]
    notes += [f"- {name} was left out." for peer, name in PEERS.items() if peer not in run["peers"]]
    return "\n\n".join(
        [
            table(["case", "Kerata", "best rival", "which is", "result", "target", "met"], "lrrlrrl", targets),
            "\n".join(notes),
            table(RUN_COLUMNS, "llrrrrr", runs),
        ]
    )
