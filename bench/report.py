"""Makes the tables of a run, in Markdown, from what was measured."""

import platform
import re
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cases import (
    ACCURACY_TARGET,
    EVERYDAY,
    GEOMETRIC_MEAN_TARGET,
    LONG_STEP_MS,
    PYTHON_TARGET,
    SERVED,
    SERVING_TARGET,
    SHORT_STEP_MS,
    SHORT_STEP_PYTHON_TARGET,
    THREADS_TARGET,
    VARIANTS,
    Case,
)
from contenders import CORES, PEERS, RUNTIMES, Result

INSTRUCTION_SETS = ("avx2", "avx512f", "avx512_bf16", "amx_bf16", "asimd", "sve")
KERATA, ONE_THREAD, TWO_THREADS = "Kerata", "Kerata, one thread", "Kerata, two threads"
MODEL_PREDICT, KERATA_F32 = "Kerata, Model::predict", "Kerata, f32"
KERAS_ON_KERATA = "Keras on Kerata"
KERAS_BACKENDS = {"kerata": KERAS_ON_KERATA} | {peer: name for peer, name in PEERS.items() if peer != "pytorch"}

Results = dict[str, Result]  # Of one case, by contender. A peer in another variant is "PEER, VARIANT".
Measured = list[tuple[Case, Results]]
Row = list[str]


def cpu_facts() -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}


def instruction_sets() -> list[str]:
    cpu = cpu_facts()
    return [flag for flag in INSTRUCTION_SETS if flag in cpu.get("flags", cpu.get("Features", "")).split()]


def describe_hardware() -> str:
    cpu = cpu_facts()
    name = cpu.get("model name", platform.machine())
    if "cpu family" in cpu:
        name += f" (family {cpu['cpu family']}, model {cpu['model']})"
    memory_kib = int(re.findall(r"MemTotal:\s*(\d+)", Path("/proc/meminfo").read_text())[0])
    return ", ".join([name, f"{CORES} cores", *instruction_sets(), f"{memory_kib / 2**20:.0f} GiB"])


class Ratio(NamedTuple):
    """The median, the least and the greatest of a ratio that is taken in each round."""

    median: float
    low: float
    high: float

    @staticmethod
    def of(slower: Result, faster: Result) -> "Ratio":
        ratios = [a / b for a, b in zip(slower["rounds_ms"], faster["rounds_ms"], strict=True)]
        return Ratio(statistics.median(ratios), min(ratios), max(ratios))

    def cells(self, target: float | None) -> Row:
        judged = [f"{target:g}x", verdict(self.median >= target)] if target else ["", ""]
        return [f"{self.median:.2f}x", f"{self.low:.2f} to {self.high:.2f}", *judged]


def verdict(met: bool) -> str:
    return "yes" if met else "**no**"


def duration(ms: float) -> str:
    number, unit = (ms * 1000, "µs") if ms < 1 else (ms, "ms")
    return f"{number:,.0f} {unit}" if number >= 99.95 else f"{number:#.3g} {unit}"


def step(result: Result) -> str:
    return duration(statistics.median(result["rounds_ms"]))


def memory(result: Result) -> str:
    return f"{result['peak_memory_bytes'] / 2**20:,.0f} MiB"


def peers_in(results: Results) -> Results:
    return {name: result for name, result in results.items() if name.split(",")[0] in (PEERS | RUNTIMES).values()}


def against_fastest(results: Results, ours: str = KERATA) -> tuple[Ratio, str] | None:
    peers = {name: result for name, result in peers_in(results).items() if result["rounds_ms"]}
    return min(((Ratio.of(result, results[ours]), name) for name, result in peers.items()), default=None)


def speed_row(label: str, results: Results, target: float | None, ours: str = KERATA) -> Row:
    fastest = against_fastest(results, ours)
    if not fastest:
        return [label, step(results[ours]), "", "none ran", "", "", "", ""]
    ratio, name = fastest
    return [label, step(results[ours]), step(results[name]), name, *ratio.cells(target)]


def speed_rows(measured: Measured) -> Iterator[Row]:
    """The geometric mean follows the last of the everyday models, if all of them were compared."""
    everyday = {case.model for case in EVERYDAY}
    ratios: dict[str, list[Ratio]] = {"f32": [], "bf16": []}
    for case, results in measured:
        if case.variant == "predict":
            yield speed_row(f"`{case.model}`, one row by `Predictor`", results, case.target)
            yield speed_row(f"`{case.model}`, one row by `Model::predict`", results, None, MODEL_PREDICT)
        elif case.variant in ratios:
            suffix = ", bf16" * (case.variant == "bf16")
            yield speed_row(f"`{case.model}`{suffix}", results, case.target)
            if case.model in everyday and (fastest := against_fastest(results)):
                ratios[case.variant].append(fastest[0])
                if len(ratios[case.variant]) == len(everyday):
                    mean = Ratio(*map(statistics.geometric_mean, zip(*ratios[case.variant], strict=True)))
                    target = None if suffix else GEOMETRIC_MEAN_TARGET
                    yield [f"**geometric mean of the eleven{suffix}**", "", "", "", *mean.cells(target)]


def serving_rows(measured: Measured) -> Iterator[Row]:
    ratios: dict[int, list[Ratio]] = {}
    for case, results in measured:
        if case.variant not in ("serve", "int8") or not (fastest := against_fastest(results)):
            continue
        rows = "1 row" if case.batch_size == 1 else f"{case.batch_size} rows"
        times = [step(results[name]) if name in results else "" for name in (KERATA, *RUNTIMES.values())]
        yield [f"`{case.model}`, {rows}{', int8' * (case.variant == 'int8')}", *times, *fastest[0].cells(case.target)]
        if case.variant == "serve":
            ratios.setdefault(case.batch_size, []).append(fastest[0])
            if len(ratios[case.batch_size]) == len(SERVED):
                mean = Ratio(*map(statistics.geometric_mean, zip(*ratios[case.batch_size], strict=True)))
                yield [f"**geometric mean of the nine, {rows}**", "", "", "", *mean.cells(SERVING_TARGET)]


def python_rows(measured: Measured) -> Iterator[Row]:
    for case, results in measured:
        if case.variant == "python":
            cpp, python = results[KERATA], results[KERAS_ON_KERATA]
            share = Ratio.of(cpp, python)
            target = SHORT_STEP_PYTHON_TARGET if statistics.median(cpp["rounds_ms"]) < SHORT_STEP_MS else PYTHON_TARGET
            shares = [f"{share.median:.0%}", f"{share.low:.0%} to {share.high:.0%}", f"{target:.0%}"]
            yield [f"`{case.model}`", step(cpp), step(python), *shares, verdict(share.median >= target)]


def first_step_rows(measured: Measured) -> Iterator[Row]:
    for case, results in measured:
        if case.variant == "python":
            times = [results.get(f"{name}, first step", {}).get("answered_s") for name in KERAS_BACKENDS.values()]
            others = list(filter(None, times[1:]))
            cells = [f"{seconds:.1f} s" if seconds else "" for seconds in times]
            yield [f"`{case.model}`", *cells, verdict(times[0] < min(others)) if others else ""]


def memory_rows(measured: Measured) -> Iterator[Row]:
    for case, results in measured:
        peers = peers_in(results)
        if case.memory_target and peers:
            name = min(peers, key=lambda name: peers[name]["peak_memory_bytes"])
            share = results[KERATA]["peak_memory_bytes"] / peers[name]["peak_memory_bytes"]
            judged = [f"{share:.2f}", f"at most {case.memory_target:g}", verdict(share <= case.memory_target)]
            yield [f"`{case.model}`", memory(results[KERATA]), memory(peers[name]), name.split(",")[0], *judged]


def thread_rows(measured: Measured) -> Iterator[Row]:
    for case, results in measured:
        if ONE_THREAD in results:
            one, two = results[ONE_THREAD], results.get(TWO_THREADS, results[KERATA])
            target = THREADS_TARGET if statistics.median(two["rounds_ms"]) > LONG_STEP_MS else None
            yield [f"`{case.model}`", step(two), step(one), *Ratio.of(one, two).cells(target)]


def accuracy_rows(measured: Measured) -> Iterator[Row]:
    for case, results in measured:
        if case.variant == "accuracy":
            bf16, f32 = results[KERATA]["accuracy"], results[KERATA_F32]["accuracy"]
            points = round(100 * (bf16 - f32), 4)
            judged = [f"{points:+.2f}", f"within {ACCURACY_TARGET:g}", verdict(abs(points) <= ACCURACY_TARGET)]
            yield [f"`{case.model}`", f"{bf16:.2%}", f"{f32:.2%}", *judged]


def process_rows(measured: Measured) -> Iterator[Row]:
    for case, results in measured:
        for name, result in results.items() if case.variant != "accuracy" else ():
            rounds = ", ".join(map(duration, result["rounds_ms"]))
            loss = "" if case.variant in ("predict", "serve", "int8") else f"{result['loss']:.3g}"
            yield [f"`{case.name}`", name, rounds, f"{result['steps']:,}", loss, memory(result)]


def summary(case: Case, results: Results) -> str:
    tables = (speed_rows, serving_rows, python_rows, accuracy_rows)
    return " | ".join(filter(None, next(row for make_rows in tables for row in make_rows([(case, results)]))))


# Each table's columns, how they are aligned, and its rows.
TABLES = (
    ("step | Kerata | fastest peer | which is | ratio | spread | target | met", "lrrlrrrl", speed_rows),
    (f"call | Kerata | {' | '.join(RUNTIMES.values())} | ratio | spread | target | met", "lrrrrrrl", serving_rows),
    (f"step | C++ | {KERAS_ON_KERATA} | share of the speed | spread | target | met", "lrrrrrl", python_rows),
    (f"time to the first step | {' | '.join(KERAS_BACKENDS.values())} | soonest", "lrrrrl", first_step_rows),
    ("peak memory | Kerata | leanest peer | which is | share | target | met", "lrrlrrl", memory_rows),
    ("step | two threads | one thread | ratio | spread | target | met", "lrrrrrl", thread_rows),
    ("test accuracy | bf16 | f32 | points | target | met", "lrrrrl", accuracy_rows),
    ("case | process | step in each round | steps in all | mean or last loss | peak memory", "lllrrr", process_rows),
)


def markdown(run: Result) -> str:
    cases = [case for variant in VARIANTS.values() for case in variant]
    measured = [(case, run["cases"][case.name]["results"]) for case in cases if case.name in run["cases"]]
    versions = dict.fromkeys(each.get("version") for _, results in measured for each in results.values())
    notes = [f"- Hardware: {run['identity']['hardware']}.", f"- Versions: {'; '.join(filter(None, versions))}."]
    notes += [f"- `{name}` **failed**: {error.splitlines()[-1]}" for name, error in run["failed"].items()]
    parts = ["\n".join(notes)]
    for columns, alignments, make_rows in TABLES:
        if rows := list(make_rows(measured)):
            rule = ["--:" if alignment == "r" else "---" for alignment in alignments]
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in [[columns], rule, *rows]))
    return "\n\n".join(parts) + "\n"
