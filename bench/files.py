"""Finds MNIST, has the models and their data written, and saves files whole."""

import hashlib
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from cases import MNIST_STEPS
from contenders import BENCH, install, log


def find_mnist(given: Path | None) -> Path:
    """Returns a folder of IDX files or an .npz, from the given place or else from those where Kerata looks."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kerata"
    usual = [
        *(Path(os.environ[variable]) for variable in ("KERATA_TEST_DATA", "KERATA_DATA") if os.environ.get(variable)),
        Path(os.environ.get("KERATA_CACHE") or cache) / "datasets",
        Path(os.environ.get("KERAS_HOME") or Path.home() / ".keras") / "datasets",
    ]
    places = [given] if given else usual
    for place in places:
        # Fashion-MNIST's files have the same names, so a folder that was not given must be called mnist.
        for folder in (place / "mnist", place) if given else (place / "mnist",):
            if any(folder.glob("train-images-idx3-ubyte*")):
                return folder.resolve()
        for archive in (place / "mnist/mnist.npz", place / "mnist.npz"):
            if archive.is_file():
                return archive.resolve()
    raise SystemExit(
        f"Found no MNIST in {', '.join(map(str, places))}; "
        "name its folder with --data, or download it with: kerata train mlp --data mnist"
    )


def digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def write_cases(models: Iterable[str], folder: Path, given_mnist: Path | None) -> None:
    """Has Keras write each model and its data, unless the same scripts already have."""
    scripts = [BENCH / "peers" / name for name in ("write_cases.py", "keras_models.py", "task.py")]
    stamps = {model: folder / f"{model}.source" for model in models}
    mnist = str(find_mnist(given_mnist)) if stamps.keys() & MNIST_STEPS else ""
    sources = {model: f"{digest(scripts)} {mnist * (model in MNIST_STEPS)}\n" for model in stamps}
    missing = [model for model, stamp in stamps.items() if not stamp.is_file() or stamp.read_text() != sources[model]]
    if not missing:
        return
    log(f"Writing models and data to {folder}")
    folder.mkdir(parents=True, exist_ok=True)
    command = [str(install("jax") / "bin/python"), str(scripts[0]), str(folder), mnist, *missing]
    subprocess.run(command, env=os.environ | {"KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu"}, check=True)
    for model in missing:
        save_text(sources[model], stamps[model])


def save_text(text: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    draft.write_text(text)
    draft.replace(path)
