"""Writes files.zip with Kerata 0.1: `python write.py PATH/TO/kerata`. It needs NumPy and Pillow.

Each model NAME.keras comes with what that version computes from it.
"""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

program, archive = Path(sys.argv[1]).resolve(), Path(__file__).resolve().with_name("files.zip")
random = np.random.default_rng(0)


def kerata(command):
    subprocess.run([program, *command.split(), "--device", "cpu"], check=True)


def architecture(*layers):
    first = {"class_name": "InputLayer", "config": {"batch_shape": [None, 3]}}
    return json.dumps({"class_name": "Sequential", "config": {"layers": [first, *layers]}})


def dense(units, activation):
    return {"class_name": "Dense", "config": {"units": units, "activation": activation}}


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    np.savez("rows.npz", x=random.normal(size=(8, 3)).astype("float32"), y=random.normal(size=(8, 2)).astype("float32"))
    dropout = {"class_name": "Dropout", "config": {"rate": 0.25}}
    Path("start.json").write_text(architecture(dense(4, "tanh"), dropout, dense(2, "linear")))
    steps = "--data rows.npz --batch-size 4 --no-shuffle"
    for name, optimizer in ("plain", "sgd"), ("stateful", "adam"):
        kerata(f"train start.json {steps} --epochs 3 --optimizer {optimizer} --loss mse --output {name}.keras")
        kerata(f"train {name}.keras {steps} --epochs 1 --output {name}-next.keras")

    rows = [f"{i % 7 * 1.5},{('oak', 'elm', 'ash')[i % 3]},{('low', 'high')[i % 7 > 3]}" for i in range(40)]
    Path("trees.csv").write_text("\n".join(["girth,kind,yield", *rows, ""]))
    kerata("train dense:3 --data trees.csv --target yield --epochs 2 --output table.keras")
    kerata("predict table.keras --data trees.csv --output table.npy")

    for name in "pear", "fig", "plum":
        Path("fruit", name).mkdir(parents=True)
        for i in range(4):
            Image.fromarray(random.integers(0, 256, (4, 4, 3), "uint8")).save(f"fruit/{name}/{i}.png")
    kerata("train dense:8 --data fruit --image-size 4x4 --epochs 1 --output classes.keras")
    np.save("pixels.npy", random.uniform(0, 1, (3, 4, 4, 3)).astype("float32"))
    kerata("predict classes.keras --data pixels.npy --output classes.npy")

    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as out:
        for path in sorted(Path().glob("*.*")):
            out.write(path)
