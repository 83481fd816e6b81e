"""Short runs whose checkpoints a release wrote. To write them: python released_runs.py KERATA released/VERSION"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

SCORES = "--loss sparse_categorical_crossentropy --metrics accuracy"
RUNS = {
    "bytes": f"model.json --data bytes.npz --optimizer adam {SCORES}",
    "floats": "start.keras --data floats.npz --scale 1/255",
    "records": f"records.json --data train.tfrecord --optimizer sgd --steps-per-epoch 4 {SCORES}",
    "table": "dense:3 --data table.csv --target kind",
    "masks": "masks.json --data padded.npz --optimizer adam --learning-rate 0.1 --validation-split 0.1 --patience 5 "
    + SCORES,
    "odd_table": "dense:3 --data odd.csv --target kind",
    "other_arrays": "dense:3 --data others.npz",
}
# These go on with data that 0.1 read wrongly, so they end otherwise.
CORRECTED_RUNS = {
    "weights": "dense:3 --data weights.npz",
    "photos": "dense:3 --data photos --image-size 4",
}
COMMON = "--epochs 3 --batch-size 8 --device cpu --threads 1 --checkpoint-dir run --json"


def masked_model():
    """As Keras 3.0 to 3.15 save it. The mask's operations make "masked" the deepest layer, and so the first."""

    def tensor(name):
        return {"class_name": "__keras_tensor__", "config": {"keras_history": [name, 0, 0]}}

    def layer(kind, name, args, kwargs=None, module="keras.layers", **options):
        nodes = [{"args": args, "kwargs": kwargs or {}}] if args else []
        return {
            "module": module,
            "class_name": kind,
            "name": name,
            "config": {"name": name, **options},
            "inbound_nodes": nodes,
        }

    layers = [
        layer("InputLayer", "x", [], batch_shape=[None, 4, 2]),
        layer("Dense", "first", [tensor("x")], units=2, use_bias=False),
        layer("Dense", "second", [tensor("first")], units=2),
        layer("GlobalAveragePooling1D", "mean", [tensor("second")]),
        layer("Dense", "masked", [tensor("x")], units=2, use_bias=False),
        layer("Masking", "masking", [tensor("masked")]),
        layer("NotEqual", "not_equal", [tensor("masked"), 0.0], module="keras.src.ops.numpy"),
        layer("Any", "any", [tensor("not_equal")], module="keras.src.ops.numpy", axis=-1, keepdims=False),
        layer("LSTM", "lstm", [tensor("masking")], {"training": False, "mask": tensor("any")}, units=2),
        layer("Concatenate", "both", [[tensor("mean"), tensor("lstm")]]),
        layer("Dense", "classes", [tensor("both")], units=3, activation="softmax"),
    ]
    ends = {"input_layers": [["x", 0, 0]], "output_layers": [["classes", 0, 0]]}
    return {"class_name": "Functional", "config": {"name": "masked_model", "layers": layers, **ends}}


def write_odd_table(path):
    """Later releases make other numbers of every column but `size`, and keep or refuse its last rows."""
    lines = ["shop,id,stamp,month,week,code,extra,size,kind"]
    for i in range(30):
        kind = "NA" if i in (4, 9) else ["ant", "bee", "cat"][i % 3]
        code, extra = ["1.1", "1.10", "v2"][i * i % 5 % 3], ["None", "", "nil", "red", "blue"][i % 5]
        month, week = f"2020-0{i % 4 + 1}", f"2021-W{i + 1:02}"
        lines.append(
            f"{'ab'[i % 2]},{i},{1700000000 + i * i % 97 * 9},{month},{week},{code},{extra},{i * 7 % 11},{kind}"
        )
    path.write_text("\n".join([*lines, "Total,,,,,,,3,"]) + "\n")


def write_photos(folder, images, orientation=6):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    for i, pixels in enumerate(images):
        (folder / "ab"[i % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / "ab"[i % 2] / f"{i:02}.png", exif=exif)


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

    (folder / "masks.json").write_text(json.dumps(masked_model()))
    padded = (x[:, :, :2] / 125 - 1) * (np.arange(4) <= np.arange(40)[:, None] % 4)[:, :, None]
    labels = np.concatenate([y[:25], (y[25:] + 1) % 3])
    np.savez(folder / "padded.npz", x=padded[:28], y=labels[:28], x_test=padded[28:], y_test=labels[28:])
    write_odd_table(folder / "odd.csv")
    np.savez(folder / "others.npz", x=x[:28], y=y[:28], X_test=x[28:], Y_test=y[28:], names=["ant", "bee", "cat"])
    np.savez(folder / "weights.npz", x=x[:28], y=y[:28], sample_weight=np.full(28, 100, "float32"))
    write_photos(folder / "photos", x[:28])


def train(program, flags, folder):
    command = [program, "train", *flags.split(), *COMMON.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def figures(output):
    """The history, and the loss on the test part."""
    report = json.loads(output)
    return report["history"] | ({"test_loss": [report["test"]["loss"]]} if report["test"] else {})


def write_runs(program, target):
    """Keeps a checkpoint from within the second epoch, and the figures of the whole run."""
    histories = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)
        for run, flags in (RUNS | CORRECTED_RUNS).items():
            done = train(program, f"{flags} --checkpoint-every 7 --output start.keras", folder)
            done.check_returncode()
            histories[run] = figures(done.stdout)
            if run == "bytes":
                shutil.copy(folder / "start.keras", target)
            shutil.copy(folder / "run/step-000000000007-epoch-000001.ckpt", target / f"{run}.ckpt")
            shutil.rmtree(folder / "run")
    (target / "histories.json").write_text(json.dumps(histories, indent=1) + "\n")


if __name__ == "__main__":
    write_runs(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
