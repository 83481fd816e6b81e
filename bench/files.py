"""Finds the data sets, makes the models and the data that are generated, and saves JSON."""

import hashlib
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cases import REFERENCE_MODELS, Case
from contenders import BENCH, RunError, install, log

DEBIAN_DATASETS = Path("/usr/share/datasets")


def find_idx(name: str, given: Path | None) -> Path:
    """Returns a folder of IDX files or an .npz, from the given place or else from those where Kerata looks."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kerata"
    usual = [
        *(Path(os.environ[variable]) for variable in ("KERATA_TEST_DATA", "KERATA_DATA") if os.environ.get(variable)),
        Path(os.environ.get("KERATA_CACHE") or cache) / "datasets",
        Path(os.environ.get("KERAS_HOME") or Path.home() / ".keras") / "datasets",
        DEBIAN_DATASETS,
    ]
    places = [given] if given else usual
    for place in places:
        # Both data sets give their IDX files the same names, so a folder that was not given must bear the set's name.
        for folder in (place / name, place) if given else (place / name,):
            if any(folder.glob("train-images-idx3-ubyte*")):
                return folder.resolve()
        for archive in (place / name / f"{name}.npz", place / f"{name}.npz"):
            if archive.is_file():
                return archive.resolve()
    raise RunError(
        f"found no {name} in {', '.join(map(str, places))}; "
        f"name its folder (see --help), or download it with: kerata train mlp --data {name}"
    )


@dataclass(frozen=True)
class Files:
    given: dict[str, Path | None]  # The folder of each public data set, if the user named it.
    generated: Path

    def data(self, case: Case) -> Path:
        return find_idx(case.data, self.given[case.data]) if case.data in self.given else self.generate() / case.data

    def model(self, case: Case) -> str:
        return case.model if case.model in REFERENCE_MODELS else str(self.generate() / f"{case.model}.keras")

    def generate(self) -> Path:
        """Has Keras write the files, unless the same scripts already have."""
        scripts = [BENCH / "peers" / name for name in ("write_cases.py", "keras_models.py", "task.py")]
        stamp = self.generated / "sources.json"
        digest = hashlib.sha256(b"".join(script.read_bytes() for script in scripts)).hexdigest()
        if not stamp.is_file() or json.loads(stamp.read_text()) != digest:
            log(f"Writing models and data to {self.generated}")
            command = [install("jax") / "bin/python", scripts[0], self.generated]
            subprocess.run(command, env=os.environ | {"KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu"}, check=True)
            save_json(digest, stamp)
        return self.generated.resolve()


def save_text(text: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    draft.write_text(text + "\n")
    draft.replace(path)


def save_json(value: Any, path: Path) -> None:
    save_text(json.dumps(value, indent=2), path)
