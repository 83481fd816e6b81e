"""The backend functions of `keras.ops.numpy`, `math`, `linalg` and `image`."""

import ast
import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import ops

from keras_kerata.src import ops as backend
from keras_kerata.src.tensor import Tensor
from keras_kerata.src.tracing import evaluate

CASES_FOLDER = Path(__file__).parents[1] / "keras/ops"
sys.path.append(str(CASES_FOLDER))
from op_case import load_cases  # noqa: E402
from verdict import result_problems  # noqa: E402
from wire import arrays_of, with_arrays, write_array  # noqa: E402

MODULES = ["numpy", "math", "linalg", "image"]
FAMILIES = "creation elementwise functions image indexing linalg products reductions shape signal sorting statistics"
# The library's own comparison keeps these answers on disk, so JAX seldom has anything left to compute.
ASK_JAX = """
import json, sys
from keras_answers import answer
from op_case import load_cases
json.dump([{} if case.refusal else answer(case) for case in load_cases(sys.argv[1:])], sys.stdout)
"""


def functions_of_jax_backend(module):
    source = Path(keras.src.__file__).with_name("backend") / f"jax/ops/{module}.py"
    names = [node.name for node in ast.parse(source.read_text()).body if isinstance(node, ast.FunctionDef)]
    return {name for name in names if not name.startswith("_")}


def parameters(function):
    return [(each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("module", MODULES)
def test_has_each_function_of_the_jax_backend_with_keras_signature(module):
    ours, front = getattr(backend, module), getattr(keras.src.ops, module)
    names = functions_of_jax_backend(module)
    assert len(names) > 10
    assert {name for name in names if not callable(getattr(ours, name, None))} == set()
    for name in names - {"compute_homography_matrix"}:
        assert parameters(getattr(ours, name)) == parameters(getattr(front, name)), name


@pytest.fixture(scope="module")
def cases_with_answers():
    python = os.environ.get("KERATA_TEST_PYTHON", sys.executable)
    command = [python, "-c", ASK_JAX, *FAMILIES.split()]
    answers = json.loads(subprocess.run(command, cwd=CASES_FOLDER, stdout=subprocess.PIPE, check=True).stdout)
    return list(zip(load_cases(FAMILIES.split()), answers, strict=True))


def is_backend_function(op):
    module, _, name = op.rpartition(".")
    return any(hasattr(getattr(backend, each), name) for each in ([module] if module else MODULES[:3]))


def results_of(case):
    args, kwargs = with_arrays([case.args, case.kwargs], map(ops.convert_to_tensor, arrays_of(case)))
    module, _, name = case.op.rpartition(".")
    if case.program:
        results = case.program(keras, *args)
    else:
        results = getattr(getattr(ops, module) if module else ops, name)(*args, **kwargs)
    return [write_array(result) for result in keras.tree.flatten(results)]


@pytest.mark.parametrize("family", FAMILIES.split())
def test_agrees_with_jax(family, cases_with_answers):
    chosen = [pair for pair in cases_with_answers if pair[0].family == family and is_backend_function(pair[0].op)]
    assert chosen
    problems = []
    for case, answer in chosen:
        try:
            results = results_of(case)
        except (ValueError, TypeError) as error:
            found = [] if case.refusal else [repr(error)]
        else:
            found = ["is not refused"] if case.refusal else result_problems(case, results, answer["results"])
        problems += [f"{case}: {problem}" for problem in found]
    assert not problems, "\n".join(problems)


def test_results_come_in_numpys_containers():
    x = np.array([[2.0, 1], [1, 2]])
    tuples = [ops.nonzero(x), ops.where(x), ops.top_k(x, 1), ops.qr(x), ops.svd(x), ops.eigh(x), ops.slogdet(x)]
    tuples += [ops.fft((x, x)), ops.unique(x, return_counts=True), ops.linspace(0, 1, retstep=True)]
    assert {type(each) for each in tuples} == {tuple}
    assert {type(each) for each in [ops.split(x, 1), ops.meshgrid(x[0]), ops.meshgrid()]} == {list}
    assert {type(each) for each in [ops.unique(x), ops.svd(x, compute_uv=False), ops.where(x, 1, 0)]} == {Tensor}
    assert {type(each) for each in [ops.ndim(x), ops.size(x)]} == {int}


def test_joins_the_rows_of_one_tensor():
    x = np.arange(12.0).reshape(2, 3, 2)
    for name in ["stack", "hstack", "vstack", "dstack", "column_stack"]:
        np.testing.assert_array_equal(getattr(ops, name)(ops.array(x)), getattr(np, name)(x), name)


def test_follows_keras_settings():
    images = np.ones((3, 4, 6), "float32")
    keras.config.set_floatx("float16")
    keras.config.set_image_data_format("channels_first")
    try:
        made = [ops.zeros(2), ops.ones((2,), None), ops.full((2,), 1), ops.eye(2), ops.tri(2), ops.identity(2)]
        assert {each.dtype.name for each in made} == {"float16"}
        assert ops.zeros_like(images).dtype == "float32"
        assert ops.image.resize(images, (2, 2)).shape == (3, 2, 2)
        assert ops.image.resize(images, (2, 2), data_format="channels_last").shape == (2, 2, 6)
    finally:
        keras.config.set_floatx("float32")
        keras.config.set_image_data_format("channels_last")


@pytest.mark.parametrize(("shift", "axis"), [(2, 1), (-14, None), ([1, -2], (0, 1)), (-(2**31), 0)])
def test_rolls_by_a_shift_that_is_traced(shift, axis):
    x = np.arange(15.0).reshape(3, 5)
    (rolled,) = ops.map(lambda traced: ops.roll(x, traced, axis), np.array([shift]))
    np.testing.assert_array_equal(rolled, np.roll(x, shift, axis))


def test_homography_takes_the_end_points_to_the_start_points():
    start = np.array([[[0, 0], [50, 0], [0, 40], [50, 40]]] * 2, "float32")
    end = start + np.random.default_rng(0).uniform(-8, 8, start.shape)
    numbers = np.asarray(backend.image.compute_homography_matrix(start, end))
    matrices = np.append(numbers, np.ones((2, 1)), 1).reshape(2, 3, 3)
    projected = np.append(end, np.ones((2, 4, 1)), 2) @ matrices.transpose(0, 2, 1)
    np.testing.assert_allclose(projected[..., :2] / projected[..., 2:], start, atol=1e-3)


def test_elastic_transform_draws_from_a_seed_generator():
    images, seed = np.random.default_rng(0).random((8, 8, 1)), keras.random.SeedGenerator(1)
    first, second = (np.asarray(ops.image.elastic_transform(images, sigma=1.0, seed=seed)) for _ in range(2))
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal(ops.image.elastic_transform(images, sigma=1.0, seed=1), first)


def test_vectorize_leaves_excluded_arguments_whole():
    def evaluate_polynomial(coefficients, x, *, scale):
        return scale * sum(coefficient * x**power for power, coefficient in enumerate(coefficients)), -x

    x = np.arange(6.0).reshape(2, 3)
    values, negated = ops.vectorize(evaluate_polynomial, excluded={0})([1, 0, 2], x, scale=3)
    np.testing.assert_allclose(values, 3 + 6 * x**2, rtol=1e-6)
    np.testing.assert_array_equal(negated, -x)


def test_jvp_keeps_structures_and_aux():
    def f(pair):
        return {"product": pair["a"] * pair["b"]}, ("steps", pair["a"] + 1)

    values, slopes, (label, extra) = ops.jvp(f, ({"a": 2.0, "b": 3.0},), ({"a": 1.0, "b": 10.0},), has_aux=True)
    assert (values["product"], slopes["product"], label, extra) == (6, 23, "steps", 3)


def test_cholesky_with_no_factor_raises_or_in_a_trace_gives_nan():
    indefinite = np.array([[1.0, 2], [2, 1]])
    with pytest.raises(ValueError, match="not positive definite"):
        ops.cholesky(indefinite)
    assert np.isnan(evaluate(lambda: ops.cholesky(indefinite))).any()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: ops.eig(x), "eig gives complex"),
        (lambda x: ops.polar(x, x), "polar gives complex"),
        (lambda x: ops.view_as_complex(x), "complex64"),
        (lambda x: ops.bincount(x.astype("int32"), sparse=True), "sparse"),
        (lambda x: ops.einsum("ij->i", x, precision="high"), "precision"),
    ],
)
def test_refuses_by_name_what_it_lacks(call, cause):
    with pytest.raises((NotImplementedError, ValueError, TypeError), match=cause):
        call(np.eye(2))
