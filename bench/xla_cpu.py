"""Times a step on one xla-cpu device against Keras on JAX: with JAX's own XLA, and through the same, older plugin."""

import argparse
import json
import os
import time
from dataclasses import replace
from pathlib import Path

from cases import CASES, REFERENCE_MODELS, Case
from contenders import BENCH, Settings, install, peer_environment, run_for_json

PLUGIN = "share/kerata/plugins/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"


def time_kerata(program: Path, case: Case, data: Path, settings: Settings) -> float:
    command = [str(program), "bench", case.model, "--json", "--no-test", "--device", "xla-cpu", "--replicas", "1"]
    command += ["--warmup", str(case.warmup), "--steps", str(case.steps), "--batch-size", str(case.batch_size)]
    command += [] if case.model == "nonneg" else ["--data", str(data)]
    # The plugin allocates during a step as JAX does, so it gets the same malloc.
    malloc = peer_environment("jax", Path(), settings)["GLIBC_TUNABLES"]
    [result] = run_for_json(command, {**os.environ, "GLIBC_TUNABLES": malloc})["results"]
    return float(result["step_ms"])


def time_keras(prefix: Path, case: Case, data: Path, settings: Settings, plugin: Path | None) -> float:
    variables = peer_environment("jax", prefix, settings)
    if plugin:
        variables |= {"PJRT_NAMES_AND_LIBRARY_PATHS": f"plugin:{plugin}", "JAX_PLATFORMS": "plugin,cpu"}
    task = {key: getattr(case, key) for key in ("model", "batch_size", "warmup", "steps")}
    task |= {"data": str(data), "settings": settings, "started": time.monotonic()}
    command = [str(prefix / "bin/python"), str(BENCH / "peers/run_keras.py"), json.dumps(task)]
    return float(run_for_json(command, variables)["step_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of MNIST's IDX files")
    parser.add_argument("--kerata", type=Path, default=BENCH.parent / "build/bin/kerata")
    parser.add_argument("--models", nargs="+", choices=REFERENCE_MODELS, default=REFERENCE_MODELS)
    parser.add_argument("--batch-size", type=int, help="replaces each model's own")
    parser.add_argument("--steps", type=int, help="how many are timed, after two that are not")
    parser.add_argument("--jax", type=Path, help="an environment that has Keras and JAX (default: install one)")
    options = parser.parse_args()
    prefix = options.jax or install("jax")
    plugin = options.kerata.resolve().parents[1] / PLUGIN
    best = json.loads((BENCH / "best_settings.json").read_text())

    print("| model | Kerata, ms | JAX, ms | ratio | JAX on the plugin, ms | ratio |\n" + "| --- " * 6 + "|")
    for model in options.models:
        case = replace(CASES[model].hurried(), batch_size=options.batch_size or CASES[model].batch_size)
        if options.steps:
            case = replace(case, warmup=2, steps=options.steps)
        settings = best[model]["jax"]
        ours = time_kerata(options.kerata, case, options.data, settings)
        theirs = [time_keras(prefix, case, options.data, settings, library) for library in (None, plugin)]
        print(f"| `{model}` | {ours:.4g} |" + "".join(f" {ms:.4g} | {ours / ms:.2f} |" for ms in theirs), flush=True)


if __name__ == "__main__":
    main()
