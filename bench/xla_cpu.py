"""Times a step on one xla-cpu device against Keras on JAX: with JAX's own XLA, and through the same, older plugin."""

import argparse
import os
import statistics
from dataclasses import replace
from pathlib import Path

from cases import CASES, REFERENCE, Case
from contenders import BENCH, Entrant, kerata_bench, peer_entrant, race
from files import write_cases
from tuning import best_settings

PLUGIN = "share/kerata/plugins/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"


def time_kerata(program: Path, case: Case, data: Path, malloc: str, steps: int | None) -> float:
    """The plugin allocates during a step as JAX does, so it gets the same `malloc`."""
    flags = [case.model, "--no-test", "--device=xla-cpu", "--replicas=1", f"--batch-size={case.batch_size}"]
    flags += ["--warmup=2", f"--data={data}", *([f"--steps={steps}"] if steps else [])]
    return float(kerata_bench(program, *flags, environment=os.environ | {"GLIBC_TUNABLES": malloc})["step_ms"])


def time_keras(jax: Entrant, plugin: Path) -> list[float]:
    through = {"PJRT_NAMES_AND_LIBRARY_PATHS": f"plugin:{plugin}", "JAX_PLATFORMS": "plugin,cpu"}
    entrants = {"JAX": jax, "JAX on the plugin": replace(jax, environment={**jax.environment, **through})}
    return [statistics.median(result["rounds_ms"]) for result in race(entrants, rounds=3, seconds=1).values()]


def main() -> None:
    models = [case.model for case in REFERENCE]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of MNIST's IDX files")
    parser.add_argument("--kerata", type=Path, default=BENCH.parent / "build/bin/kerata")
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--batch-size", type=int, help="replaces each model's own")
    parser.add_argument("--steps", type=int, help="how many of Kerata's are timed, after two that are not")
    parser.add_argument("--jax", type=Path, help="an environment that has Keras and JAX (default: install one)")
    options = parser.parse_args()
    build = options.kerata.resolve().parents[1]
    write_cases(options.models, build / "bench-cases", options.data)

    print("| model | Kerata, ms | JAX, ms | ratio | JAX on the plugin, ms | ratio |\n" + "| --- " * 6 + "|")
    for model in options.models:
        case = replace(CASES[model], batch_size=options.batch_size or CASES[model].batch_size)
        jax = peer_entrant("jax", case, build / "bench-cases", best_settings("jax", case), options.jax)
        ours = time_kerata(options.kerata, case, options.data, jax.environment["GLIBC_TUNABLES"], options.steps)
        theirs = time_keras(jax, build / PLUGIN)
        print(f"| `{model}` | {ours:.4g} |" + "".join(f" {ms:.4g} | {ours / ms:.2f} |" for ms in theirs), flush=True)


if __name__ == "__main__":
    main()
