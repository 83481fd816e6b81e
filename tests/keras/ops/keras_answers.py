"""What real Keras says. Each answer is kept on disk, by its question and the versions, so a warm run imports no JAX."""

import functools
import hashlib
import importlib.metadata
import inspect
import json
import os
import sys
import warnings
from pathlib import Path

import numpy as np
from wire import arrays_of, is_float, projection, with_arrays, write_array, write_value

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
from quick_keras import BUILD_CACHE, configure_keras  # noqa: E402


@functools.cache
def cache_folder():
    versions = [importlib.metadata.version(package) for package in ("keras", "jax", "numpy")]
    sources = [(HERE / name).read_text() for name in ("keras_answers.py", "wire.py")]
    folder = BUILD_CACHE / "keras-ops" / digest([versions, sources])
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]


def cached(question, compute):
    path = cache_folder() / f"{digest(question)}.json"
    if not path.exists():
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(compute()))
        draft.replace(path)
    return json.loads(path.read_text())


@functools.cache
def import_keras():
    configure_keras(cache_folder())
    warnings.simplefilter("ignore")
    import keras

    return keras


@functools.cache
def keras_functions():
    """Each op by its shortest name."""
    keras = import_keras()
    ops, found = keras.ops, {}
    for module in ops, ops.image, ops.linalg, ops.nn, ops.numpy, keras.random:
        prefix = "" if module is ops else module.__name__.rpartition(".")[2] + "."
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if found.get(name) is not function:
                found[prefix + name] = function
    return found


@functools.cache
def signatures():
    """For each op, the name and the kind of each parameter, and the defaults."""

    def describe(function):
        parameters = inspect.signature(function).parameters.values()
        return {
            "kinds": {each.name: each.kind.name for each in parameters},
            "defaults": {each.name: each.default for each in parameters if each.default is not each.empty},
        }

    return cached("signatures", lambda: {name: describe(function) for name, function in keras_functions().items()})


def question(case):
    """All of a case on which Keras's answer depends."""
    arrays = [write_array(array) for array in arrays_of(case)]
    source = case.program and (case.program.__name__, Path(case.program.__code__.co_filename).read_text())
    plain = with_arrays([case.args, case.kwargs], iter(range(len(arrays))))
    return [case.op, source, plain, write_value([case.args, case.kwargs], []), arrays, case.gradient, bool(case.view)]


def call(case, arrays):
    """The results, in a flat list."""
    keras = import_keras()
    args, kwargs = with_arrays([case.args, case.kwargs], iter(arrays))
    function = functools.partial(case.program, keras) if case.program else keras_functions()[case.op]
    return [result for result in keras.tree.flatten(function(*args, **kwargs)) if result is not None]


def compute(case):
    import_keras()
    import jax

    arrays = arrays_of(case)
    varied = [index for index, array in enumerate(arrays) if is_float(array)]

    def projected(floats, given):
        results = call(case, [floats[varied.index(i)] if i in varied else array for i, array in enumerate(given)])
        total = 0.0
        for index, result in enumerate(results):
            if hasattr(result, "dtype") and is_float(result):
                wide = result.astype("float32")
                total += ((wide * wide if case.view else wide) * projection(index, result.shape)).sum()
        return total, results

    def with_gradients(given):
        return jax.grad(projected, has_aux=True)([given[index] for index in varied], given)[::-1]

    def without_gradients(given):
        return call(case, given), []

    # One compilation is far quicker than one for each primitive, but not every op can be traced or differentiated.
    for way in [with_gradients] * bool(case.gradient and varied) + [without_gradients]:
        for run in jax.jit(way), way:
            try:
                results, gradients = run(jax.device_put(arrays))
            except Exception as error:
                failure = error
                continue
            results = [result if isinstance(result, str) else write_array(result) for result in results]
            has_floats = any(isinstance(result, dict) and "float" in result["dtype"] for result in results)
            return {"results": results, "gradients": list(map(write_array, gradients)) if has_floats else []}
    return {"error": f"{type(failure).__name__}: {failure}"}


def answer(case):
    """{"results": [...], "gradients": [...]}, or {"error": message}. There are no gradients where JAX has none."""
    with np.errstate(all="ignore"):
        return cached(question(case), lambda: compute(case))
