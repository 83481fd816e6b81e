"""Checks that `Predictor`, and ONNX Runtime on the exported file, give what `Model::predict` does.

    python tests/keras/served_models.py [--random COUNT] [--open] [--cases] [--everyday] [--only PATTERN]

Each model is run on all its rows and on one. ONNX Runtime reports its use, so this runs with no network.
"""

import argparse
import importlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import hosts
import numpy as np
from quick_keras import configure_keras

HERE = Path(__file__).resolve().parent
TOLERANCE = 1e-4
# A model that draws random numbers or updates its state as it predicts cannot be served.
CHANGES_ITSELF = "as it predicts"


def difference(found, expected):
    if found.shape != expected.shape or not np.array_equal(np.isfinite(found), np.isfinite(expected)):
        return np.inf
    found, expected = (np.nan_to_num(x.astype("float64"), posinf=0, neginf=0) for x in (found, expected))
    return np.abs(found - expected).max(initial=0) / max(np.abs(expected).max(initial=0), 1e-30)


def onnx_outputs(file, x):
    import onnx
    import onnxruntime

    onnx.checker.check_model(file, full_check=True)
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    types = [
        onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type) for each in onnx.load(file).graph.input
    ]
    feeds = {each.name: array.astype(dtype) for each, array, dtype in zip(session.get_inputs(), x, types, strict=True)}
    return {"": session.run(None, feeds), "_one": session.run(None, {name: array[:1] for name, array in feeds.items()})}


def check(model, x, folder):
    """The problems, or None for a model that rightly cannot be served."""
    model.save(folder / "model.keras")
    np.savez(folder / "data.npz", **{f"x{i}": array for i, array in enumerate(x)})
    command = [hosts.BUILD / "bin/serving_runner", folder / "model.keras", folder]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        return None if CHANGES_ITSELF in done.stderr else [f"status {done.returncode}: {done.stderr.strip()}"]
    report, results = json.loads(done.stdout), np.load(folder / "served.npz")
    problems = [f"{name}: {report[name]}" for name in ("allocations", "locks", "refused") if report.get(name)]
    exported = {} if "refused" in report else onnx_outputs(folder / "model.onnx", x)
    for rows, i in itertools.product(("", "_one"), range(len(model.outputs))):
        found = {"Predictor": results[f"served{rows}{i}"]} | ({"ONNX Runtime": exported[rows][i]} if exported else {})
        errors = {name: difference(array, results[f"predicted{rows}{i}"]) for name, array in found.items()}
        problems += [
            f"{name} is off by {error:.2g} in output {i}{rows}" for name, error in errors.items() if error > TOLERANCE
        ]
    return problems


def inputs_of(model, size=19):
    """Made-up rows, with another size on each open axis of an input."""
    rng = np.random.default_rng(0)
    shapes = [[own or size + 3 * axis for axis, own in enumerate(each.shape[1:])] for each in model.inputs]
    return [
        rng.uniform(-1, 1, (5, *shape)).astype("float32")
        if "float" in each.dtype
        else rng.integers(0, 9, (5, *shape)).astype(each.dtype)
        for each, shape in zip(model.inputs, shapes, strict=True)
    ]


def random_models():
    from generator.model import draw

    for seed in itertools.count():
        yield f"random/{seed}", lambda seed=seed: ((case := draw(f"{seed}.0")).model, case.x)


def written_cases():
    import keras_side
    from harness import entries

    def make(entry):
        case = entry.build()
        if case.refused or case.sabotage or not getattr(case.model, "inputs", None) or isinstance(case.x, dict):
            return None
        return case.model, inputs_of(case.model) if case.x is None else keras_side.as_list(case.x)

    for name in ("features", "images", "layers", "sequences", "spatial"):
        importlib.import_module(f"cases.{name}")
    for name, entry in entries.items():
        yield name, lambda entry=entry: make(entry)


def open_models():
    from open_models import MODELS

    for (name, make), size in itertools.product(MODELS.items(), (16, 37)):
        yield f"open/{name}/{size}", lambda make=make, size=size: (model := make(), inputs_of(model, size))


def everyday_models():
    sys.path += [str(HERE.parents[1] / "bench"), str(HERE.parents[1] / "bench/peers")]
    from keras_models import MODELS, make_model

    for name in list(MODELS)[: list(MODELS).index("gpt-2048")]:
        yield f"everyday/{name}", lambda name=name: (model := make_model(name), inputs_of(model))


def run(models, folder, pattern, count=None):
    """Gives how many agree, and the names of those that do not. With a count, it stops after so many."""
    import keras

    agreed, failed = 0, []
    for name, make in models:
        if agreed + len(failed) == count:
            break
        if pattern not in name:
            continue
        keras.backend.clear_session(free_memory=False)
        keras.utils.set_random_seed(0)
        try:
            problems = (made := make()) and check(*made, folder)
        except Exception as error:
            problems = [repr(error)]
        print(
            f"{'--  ' if problems is None else 'FAIL' if problems else 'ok  '} {name}",
            *problems or (),
            sep="\n       ",
            flush=True,
        )
        agreed += problems == []
        failed += [name] * bool(problems)
    return agreed, failed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--random", type=int, default=0, help="so many of the random models")
    parser.add_argument("--open", action="store_true", help="models with open sizes")
    parser.add_argument("--cases", action="store_true", help="the layers' written cases")
    parser.add_argument("--everyday", action="store_true", help="the benchmark's models")
    parser.add_argument("--only", default="", help="those whose name holds this")
    options = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        configure_keras(folder)
        groups = {open_models: options.open, written_cases: options.cases, everyday_models: options.everyday}
        results = [run(random_models(), folder, options.only, options.random)]
        results += [run(group(), folder, options.only) for group, is_wanted in groups.items() if is_wanted]
    agreed, failed = sum(count for count, _ in results), [name for _, names in results for name in names]
    print(f"{agreed} of {agreed + len(failed)} models agree", *failed, sep="\n  failed: ")
    return 0 if agreed and not failed else 1


if __name__ == "__main__":
    hosts.isolate()
    sys.exit(main())
