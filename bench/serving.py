"""Measures `Predictor` beside ONNX Runtime and OpenVINO, each at the fastest of its settings on this machine."""

import json
import os
import subprocess
from argparse import Namespace
from functools import cache
from pathlib import Path

from cases import Case
from contenders import BENCH, CORES, RUNTIMES, Entrant, Result, RunError, Settings, install, kerata_entrant, log, race
from files import digest, save_text
from report import KERATA, Results, describe_hardware

# Both runtimes report their use to their makers, so they get no network.
WITHOUT_NETWORK = ["unshare", "--user", "--map-root-user", "--net"]
SCRIPTS = [BENCH / "peers/convert.py", BENCH / "peers/run_runtime.py", *BENCH.parent.glob("tools/pins/bench-runtimes*")]


def threads_of(case: Case) -> int:
    return 1 if case.batch_size == 1 else CORES


def peer_command(script: str, *arguments: object) -> list[str]:
    return [
        *WITHOUT_NETWORK,
        str(install("runtimes") / "bin/python"),
        str(BENCH / "peers" / script),
        *map(str, arguments),
    ]


def peer_environment() -> dict[str, str]:
    return os.environ | {"KERAS_BACKEND": "tensorflow", "ORT_DISABLE_TELEMETRY": "1"}


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, env=peer_environment(), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RunError(f"exit code {done.returncode}: {done.stderr[-2000:].strip()}")
    return done.stdout


@cache
def write_files(model: str, precision: str, build: Path, folder: Path) -> None:
    """A peer takes whichever file it runs fastest: tf2onnx's, or Kerata's with or without ONNX's newest operators."""
    stamp, source = folder / f"{model}.{precision}.source", digest([*SCRIPTS, folder / f"{model}.source"])
    if stamp.is_file() and stamp.read_text() == source:
        return
    if precision == "f32":
        kerata, saved = str(build / "bin/kerata"), str(folder / f"{model}.keras")
        files = [folder / f"{model}.f32.{name}.onnx" for name in ("kerata", "kerata-20")]
        output_of([kerata, "export", saved, "--output", str(files[0])])
        output_of([kerata, "export", saved, "--output", str(files[1]), "--opset", "20"])
        if files[0].stat().st_size == files[1].stat().st_size:
            files[1].unlink()  # It has the same operators.
    else:
        write_files(model, "f32", build, folder)
    output_of(peer_command("convert.py", folder, model, precision))
    save_text(source, stamp)


def entrant(case: Case, folder: Path, settings: Settings) -> Entrant:
    task = {"model": case.model, "variant": case.variant, "batch_size": case.batch_size, "settings": settings}
    command = peer_command("run_runtime.py", json.dumps(task | {"data": f"{folder / case.model}.npz"}))
    return Entrant(case, command, peer_environment())


def best_settings(peer: str, case: Case, arguments: Namespace) -> Settings:
    """They are tried with the machine to the peer alone, and kept until it or the peer changes."""
    folder = arguments.generated
    write_files(case.model, "int8" if case.variant == "int8" else "f32", arguments.build, folder)
    record = folder / f"{case.name}.{peer}.json"
    known = json.loads(record.read_text()) if record.is_file() else {}
    source = [describe_hardware(), digest(SCRIPTS), str(folder)]
    if known.get("source") != source:
        log(f"Trying the settings of {RUNTIMES[peer]} on {case.name}")
        asked = {"peer": peer, "threads": threads_of(case), "weights": case.weights, "tune": True}
        found = output_of(entrant(case, folder, asked).command).splitlines()[-1]
        known = {"source": source, "settings": json.loads(found)}
        save_text(json.dumps(known, indent=2) + "\n", record)
    return dict(known["settings"])


def forget_settings(case: Case, folder: Path) -> None:
    for peer in RUNTIMES:
        (folder / f"{case.name}.{peer}.json").unlink(missing_ok=True)


def method(case: Case, arguments: Namespace) -> Result:
    peers = ["onnxruntime"] if case.variant == "int8" else RUNTIMES
    return {"peers": {peer: best_settings(peer, case, arguments) for peer in peers}}


def measure(case: Case, arguments: Namespace, peers: dict[str, Settings]) -> Results:
    program, folder = arguments.build / "bin/bench_contender", arguments.generated
    entrants = {KERATA: kerata_entrant(program, case, folder, case.variant, threads_of(case))}
    entrants |= {RUNTIMES[peer]: entrant(case, folder, settings) for peer, settings in peers.items()}
    return race(entrants, arguments.rounds, arguments.seconds)
