"""Shows a run of the benchmark as Markdown."""

import os
import platform
import re
from pathlib import Path
from typing import Any

from contenders import CONTENDERS, PEERS, Result

INSTRUCTION_SETS = ("avx2", "avx512f", "avx512_bf16", "amx_bf16", "asimd", "sve")
COLUMNS = ("model", "library", "ms a step", "speed / fastest peer's", "first step, s", "peak MiB", "steps timed")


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


def cells(result: Result, fastest_peer_ms: float | None) -> list[str]:
    if "error" in result:
        return ["failed", "", "", "", ""]
    step_ms = result["step_ms"]
    return [
        f"{step_ms:,.0f}" if step_ms >= 100 else f"{step_ms:#.3g}",
        f"{fastest_peer_ms / step_ms:.2f}" if fastest_peer_ms else "",
        f"{result['first_step_seconds']:.2f}",
        f"{result['peak_memory_bytes'] / 2**20:,.0f}",
        f"{result['warmup'] + 1} to {result['warmup'] + result['steps']}",
    ]


def markdown(run: dict[str, Any]) -> str:
    rows = [list(COLUMNS), ["---", "---", *["--:"] * (len(COLUMNS) - 2)]]
    versions = {}
    for model, results in run["results"].items():
        peer_times = [result["step_ms"] for name, result in results.items() if name in PEERS and "error" not in result]
        for name, result in results.items():
            rows.append([f"`{model}`", CONTENDERS[name], *cells(result, min(peer_times, default=None))])
            if "version" in result:
                versions[name] = result["version"]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"{table}\n\nMedians of whole steps in f32, on {run['hardware']}.\n{'; '.join(versions.values())}."
