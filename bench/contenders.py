"""Runs one case in one process: in Kerata, or in a peer with given settings."""

import json
import math
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any

from cases import Case

BENCH = Path(__file__).resolve().parent
PEERS = {"jax": "Keras on JAX", "tensorflow": "Keras on TensorFlow", "pytorch": "PyTorch"}
CONTENDERS = {"kerata": "Kerata", **PEERS}

Settings = dict[str, Any]
Result = dict[str, Any]

# Peers allocate during a step, so page faults are a large part of their time unless malloc is told to avoid them.
MALLOC_TUNABLES = {
    "default": "",
    "huge-pages": "glibc.malloc.hugetlb=1",
    "keep": f"glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 40}",
}


class RunError(Exception):
    pass


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@cache
def install(peer: str) -> Path:
    command = [sys.executable, str(BENCH.parent / "tools/environment.py"), str(BENCH / f"peers/{peer}.yml")]
    return Path(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip())


def run_for_json(command: list[str], environment: dict[str, str]) -> Result:
    if not Path(command[0]).is_file():
        raise RunError(f"{command[0]} is not there; `make bench` builds it")
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RunError(f"exit code {done.returncode}: {done.stderr[-2000:].strip()}")
    result: Result = json.loads(done.stdout)
    return result


def checked(result: Result, case: Case) -> Result:
    if result["weights"] != case.weights:
        raise RunError(f"expected a model of {case.weights} weights, found {result['weights']}")
    if case.variant != "predict" and (result["loss"] is None or not math.isfinite(result["loss"])):
        raise RunError(f"expected a finite loss, found {result['loss']}")
    return result


def peer_environment(peer: str, prefix: Path, settings: Settings) -> dict[str, str]:
    # These two pin OpenBLAS to old kernels.
    variables = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    threads = "1" if settings.get("one_thread") else str(len(os.sched_getaffinity(0)))
    variables |= {
        "PATH": f"{prefix / 'bin'}:{variables['PATH']}",
        "GLIBC_TUNABLES": MALLOC_TUNABLES[settings["malloc"]],
        "OMP_NUM_THREADS": threads,
    }
    if peer == "jax":
        return variables | {
            "KERAS_BACKEND": "jax",
            "JAX_PLATFORMS": "cpu",
            "JAX_CPU_ENABLE_ASYNC_DISPATCH": str(settings.get("async_dispatch", True)),
            "PJRT_NPROC": threads,
            "XLA_FLAGS": settings.get("xla_flags", ""),
        }
    if peer == "tensorflow":
        return variables | {
            "KERAS_BACKEND": "tensorflow",
            "TF_ENABLE_ONEDNN_OPTS": str(int(settings["onednn"])),
            "TF_NUM_INTRAOP_THREADS": threads,
            "TF_NUM_INTEROP_THREADS": threads,
        }
    return variables | {
        "MKL_NUM_THREADS": threads,
        "CXX": str(prefix / "bin/g++"),
        "TORCHINDUCTOR_CACHE_DIR": str(prefix / "var/inductor"),
    }


def run_peer(peer: str, case: Case, settings: Settings, data: Path) -> Result:
    prefix = install(peer)
    script = BENCH / "peers" / ("run_pytorch.py" if peer == "pytorch" else "run_keras.py")
    task = {
        "model": case.model,
        "batch_size": case.batch_size,
        "warmup": case.warmup,
        "steps": case.steps,
        "data": str(data),
        "settings": settings,
        "precision": "bf16" if case.variant == "bf16" else "f32",
        "predict": case.variant == "predict",
        "started": time.monotonic(),
    }
    command = [str(prefix / "bin/python"), str(script), json.dumps(task)]
    return checked(run_for_json(command, peer_environment(peer, prefix, settings)), case) | {"settings": settings}


def run_kerata(program: Path, case: Case, model: str, data: Path, *flags: str) -> Result:
    command = [str(program), "bench", model, "--json", "--device=cpu", f"--data={data}", *flags]
    command += [f"--batch-size={case.batch_size}", f"--warmup={case.warmup}", f"--steps={case.steps}"]
    if model.endswith(".keras") and case.has_pixels:
        command.append("--scale=1/255")
    command += {"bf16": ["--precision=bf16"], "one-thread": ["--threads=1"]}.get(case.variant, [])
    report = run_for_json(command, dict(os.environ))
    return checked(report["results"][0], case) | {"version": f"Kerata {report['version']}"}


def run_predictor(program: Path, case: Case) -> Result:
    """Runs predict.cpp, which is built beside the program."""
    report = checked(run_for_json([str(program.with_name("bench_predict"))], dict(os.environ)), case)
    return report | {"step_ms": report["predictor_ms"], "version": f"Kerata {report['version']}"}
