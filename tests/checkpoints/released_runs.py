"""Short runs whose checkpoints a release wrote. To write them: python released_runs.py KERATA released/VERSION"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

SCORES = "--loss sparse_categorical_crossentropy --metrics accuracy"
RUNS = {
    "bytes": f"model.json --data bytes.npz --optimizer adam {SCORES}",
    "floats": "start.keras --data floats.npz --scale 1/255",
    "records": f"records.json --data train.tfrecord --optimizer sgd --steps-per-epoch 4 {SCORES}",
    "table": "dense:3 --data table.csv --target kind",
}
COMMON = "--epochs 3 --batch-size 8 --device cpu --threads 1 --checkpoint-dir run --json"


def write_inputs(folder):
    layers = [
        ("InputLayer", {"batch_shape": [None, 4, 4, 1]}),
        ("Conv2D", {"filters": 2, "kernel_size": 3, "activation": "tanh"}),
        ("BatchNormalization", {}),
        ("Flatten", {}),
        ("Dropout", {"rate": 0.25}),
        ("Dense", {"units": 10, "activation": "softmax"}),
    ]
    listed = [{"class_name": kind, "config": {"name": f"layer{i}", **more}} for i, (kind, more) in enumerate(layers)]
    model = {"class_name": "Sequential", "config": {"name": "small", "layers": listed}}
    (folder / "model.json").write_text(json.dumps(model))

    listed[0]["config"]["batch_shape"] = [None, 28, 28, 1]
    listed[1]["config"]["strides"] = 9
    (folder / "records.json").write_text(json.dumps(model))
    shutil.copy(Path(__file__).parents[1] / "data/fixtures/tfrecords/train-00000-of-00003", folder / "train.tfrecord")

    x = (np.arange(40 * 16) ** 2 % 251).reshape(40, 4, 4).astype("uint8")
    y = np.arange(40, dtype="int32") % 3
    parts = {"train": slice(28), "val": slice(28, 33), "test": slice(33, 40)}
    np.savez(
        folder / "bytes.npz", **{f"{n}_{p}": a[rows] for p, rows in parts.items() for n, a in (("x", x), ("y", y))}
    )
    np.savez(folder / "floats.npz", x=x[:28].astype("float32"), y=y[:28])
    rows = (f"{i * 7 % 11 + 0.5},{'ab'[i % 2]},{['ant', 'bee', 'cat'][i % 3]}\n" for i in range(28))
    (folder / "table.csv").write_text("size,group,kind\n" + "".join(rows))


def train(program, flags, folder):
    command = [program, "train", *flags.split(), *COMMON.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def write_runs(program, target):
    """Keeps a checkpoint from within the second epoch, and the history of the whole run."""
    histories = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)
        for run, flags in RUNS.items():
            done = train(program, f"{flags} --checkpoint-every 7 --output start.keras", folder)
            done.check_returncode()
            histories[run] = json.loads(done.stdout)["history"]
            if run == "bytes":
                shutil.copy(folder / "start.keras", target)
            shutil.copy(folder / "run/step-000000000007-epoch-000001.ckpt", target / f"{run}.ckpt")
            shutil.rmtree(folder / "run")
    (target / "histories.json").write_text(json.dumps(histories, indent=1) + "\n")


if __name__ == "__main__":
    write_runs(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
