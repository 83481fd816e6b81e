"""Starts Kerata and the peers as processes that compile once, and times them in alternating rounds."""

import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from cases import Case

BENCH = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))
PEERS = {
    "jax": "Keras on JAX",
    "tensorflow": "Keras on TensorFlow",
    "keras-pytorch": "Keras on PyTorch",
    "pytorch": "PyTorch",
}
RUNTIMES = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}

Settings = dict[str, Any]
Result = dict[str, Any]

# Peers allocate during a step, so page faults are a large part of their time unless malloc is told to avoid them.
MALLOC_TUNABLES = {
    "keep": f"glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 40}",
    "huge-pages": "glibc.malloc.hugetlb=1",
    "default": "",
    "give-back": f"glibc.malloc.mmap_threshold={1 << 16}",
}


class RunError(Exception):
    pass


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@cache
def install(peer: str) -> Path:
    file = BENCH / f"peers/{peer.removeprefix('keras-')}.yml"
    command = [sys.executable, str(BENCH.parent / "tools/environment.py"), str(file)]
    return Path(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip())


@dataclass(frozen=True)
class Entrant:
    """How to start a contender: contender.cpp, or a script of peers/."""

    case: Case
    command: list[str]
    environment: Mapping[str, str]


def kerata_entrant(program: Path, case: Case, folder: Path, mode: str, threads: int = 0) -> Entrant:
    files = [folder / f"{case.model}.keras", folder / f"{case.model}.npz"]
    return Entrant(case, list(map(str, [program, *files, mode, case.batch_size, case.warmup, threads])), os.environ)


def peer_environment(peer: str, prefix: Path, settings: Settings) -> dict[str, str]:
    # These two pin OpenBLAS to old kernels.
    variables = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    threads = "1" if settings.get("one_thread") else str(CORES)
    variables |= {
        "PATH": f"{prefix / 'bin'}:{variables['PATH']}",
        "GLIBC_TUNABLES": MALLOC_TUNABLES[settings.get("malloc", "keep")],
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
            "TF_ENABLE_ONEDNN_OPTS": str(int(settings.get("onednn", True))),
            "TF_NUM_INTRAOP_THREADS": threads,
            "TF_NUM_INTEROP_THREADS": threads,
        }
    return variables | {
        "KERAS_BACKEND": "torch",
        "MKL_NUM_THREADS": threads,
        "CXX": str(prefix / "bin/g++"),
        "TORCHINDUCTOR_CACHE_DIR": str(prefix / "var/inductor"),
    }


def peer_entrant(peer: str, case: Case, folder: Path, settings: Settings, prefix: Path | None = None) -> Entrant:
    prefix = prefix or install(peer)
    script = BENCH / "peers" / ("run_pytorch.py" if peer == "pytorch" else "run_keras.py")
    task = {"model": case.model, "variant": case.variant, "batch_size": case.batch_size, "settings": settings}
    command = [str(prefix / "bin/python"), str(script), json.dumps(task | {"data": f"{folder / case.model}.npz"})]
    return Entrant(case, command, peer_environment(peer, prefix, settings))


def keras_on_kerata_entrant(package: Path, case: Case, folder: Path, settings: Settings) -> Entrant:
    backend = {"KERAS_BACKEND": "kerata", "KERAS_ALLOW_UNOFFICIAL_BACKEND": "1", "PYTHONPATH": str(package)}
    return replace(peer_entrant("kerata", case, folder, settings), environment=os.environ | backend)


class Contender:
    """A living process. It is stopped between its rounds, so that no thread of its own can spin in another's."""

    def __init__(self, name: str, entrant: Entrant, stack: ExitStack) -> None:
        self.name = name
        self.case = entrant.case
        self.result: Result = {"rounds_ms": []}
        self.errors = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        # If this process is killed, the kernel ends a stopped one only if that has a group of its own.
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors}
        process = subprocess.Popen(entrant.command, env=entrant.environment, bufsize=0, process_group=0, **pipes)
        self.process = stack.enter_context(process)
        stack.callback(self.send, signal.SIGKILL)

    def send(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def await_answer(self) -> float:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            code = self.process.wait()
            self.errors.seek(0)
            raise RunError(f"{self.name}: exit code {code}: {self.errors.read()[-2000:].strip()}")
        self.send(signal.SIGSTOP)
        self.result |= json.loads(line)
        if self.result["weights"] != self.case.weights:
            raise RunError(f"{self.name}: expected {self.case.weights} weights, found {self.result['weights']}")
        if not math.isfinite(self.result["loss"]):
            raise RunError(f"{self.name}: expected a finite loss, found {self.result['loss']}")
        return float(self.result.pop("step_ms"))

    def run_round(self, seconds: float) -> None:
        assert self.process.stdin
        self.send(signal.SIGCONT)
        with suppress(BrokenPipeError):  # The missing answer says why.
            self.process.stdin.write(f"{seconds}\n".encode())
        self.result["rounds_ms"].append(self.await_answer())


def race(entrants: dict[str, Entrant], rounds: int, seconds: float) -> dict[str, Result]:
    """All start and warm up at once, and then take turns. One that is there for its memory alone ends before that."""

    def warm_up(contender: Contender) -> None:
        contender.await_answer()
        if contender.case.variant == "lean":
            contender.send(signal.SIGKILL)

    with ThreadPoolExecutor(len(entrants)) as pool, ExitStack() as stack:
        contenders = [Contender(name, entrant, stack) for name, entrant in entrants.items()]
        list(pool.map(warm_up, contenders))
        order = [contender for contender in contenders if contender.case.variant != "lean"]
        for _ in range(rounds):
            for contender in order:
                contender.run_round(seconds)
            order.reverse()  # So that a drift in the machine's speed favours nobody.
        return {contender.name: contender.result for contender in contenders}


def time_to_answer(name: str, entrant: Entrant) -> Result:
    """Starts a contender with the machine to itself, and ends it at its first answer."""
    with ExitStack() as stack:
        started = time.perf_counter()
        contender = Contender(name, entrant, stack)
        contender.await_answer()
        return contender.result | {"answered_s": time.perf_counter() - started}


def kerata_bench(program: Path, *arguments: str, environment: Mapping[str, str] | None = None) -> Result:
    """What `kerata bench` reports of one model."""
    command = [str(program), "bench", "--json", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RunError(f"exit code {done.returncode}: {done.stderr[-2000:].strip()}")
    result: Result = json.loads(done.stdout)["results"][0]
    return result
