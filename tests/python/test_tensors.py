import copy
import operator
import pickle
import threading

import jax.numpy as jnp
import keras
import ml_dtypes
import numpy as np
import pytest
from keras import ops

import keras_kerata

DTYPES = ["bool", "int8", "int16", "int32", "uint8", "uint16", "uint32", "float16", "bfloat16", "float32"]
VALUES = np.arange(24, dtype="float32").reshape(2, 3, 4) - 7


def assert_same(found, expected):
    assert isinstance(found, keras_kerata.Tensor)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(np.asarray(found, "float64"), np.asarray(expected, "float64"), rtol=1e-6)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_survives_numpy_pickle_and_dlpack(dtype):
    values = np.abs(VALUES).astype(dtype)
    x = ops.convert_to_tensor(values)
    for same in (x, pickle.loads(pickle.dumps(x)), copy.deepcopy(x), keras_kerata.from_dlpack(x)):
        assert_same(same, values)
    assert_same(keras_kerata.from_dlpack(jnp.from_dlpack(x)), values)


@pytest.mark.parametrize(
    "given",
    [3, 2.5, True, [1, 2], [1, 2.5], [], [[], []], range(3), np.float64(2), np.arange(3), np.ones(2), VALUES.T],
    ids=repr,
)
def test_data_becomes_the_tensor_that_jax_makes(given):
    assert_same(ops.convert_to_tensor(given), jnp.asarray(given))


def test_a_list_may_hold_tensors_and_variables():
    found = ops.convert_to_tensor([[ops.array(1.0), 2], [keras.Variable(3.0), 4.5]])
    assert_same(found, np.array([[1, 2], [3, 4.5]], "float32"))


def test_what_no_tensor_holds_is_refused_by_name():
    with pytest.raises(ValueError, match="1099511627776 does not fit in int32"):
        ops.convert_to_tensor(np.array([1, 2**40]))
    with pytest.raises(ValueError, match="no tensors of complex"):
        ops.convert_to_tensor(np.array([1j]), "float32")
    with pytest.raises(ValueError, match="no tensors of float8_e5m2"):
        ops.cast(1.0, "float8_e5m2")
    for text in ("cat", ["cat"], None):
        with pytest.raises(TypeError, match="numbers or bools"):
            ops.convert_to_tensor(text)


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "le", "gt", "ge", "eq", "ne"]
)
@pytest.mark.parametrize("other", [2, 0.5, np.float32(2), np.float64(2), np.array([1, 2, 3], "int32")], ids=repr)
def test_operators_give_what_jax_gives_from_either_side(name, other):
    apply = getattr(operator, name)
    for values in (np.array([1, 2, 4], "int32"), np.array([0.25, 1, 4], "float32")):
        ours, theirs = ops.convert_to_tensor(values), jnp.asarray(values)
        assert_same(apply(ours, other), apply(theirs, other))
        assert_same(apply(other, ours), apply(other, theirs))


def test_a_python_number_is_weak_and_numpys_is_not():
    halves = ops.ones(2, "float16")
    assert (halves * 0.5).dtype == "float16"
    assert (halves * np.sqrt(2.0)).dtype == "float32"
    assert (ops.ones(2, "bfloat16") + 1).dtype == ml_dtypes.bfloat16


KEYS = [
    1,
    np.int64(-1),
    (Ellipsis, 2),
    (slice(None), None, slice(None, None, -2)),
    (0, [2, 0]),
    [1, 1, 0],
    ([0, 1], slice(1, None), [3, 2]),
    VALUES > 3,
    (slice(None), np.array([True, False, True])),
    (),
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_indexing_is_numpys(key):
    assert_same(ops.convert_to_tensor(VALUES)[key], VALUES[key])


def test_a_tensor_may_index_bound_a_slice_and_give_a_shape():
    x, two = ops.convert_to_tensor(VALUES), ops.array(1) + 1
    assert_same(x[:, two], VALUES[:, 2])
    assert_same(x[..., :two], VALUES[..., :2])
    assert_same(ops.reshape(x, (two, -1)), VALUES.reshape(2, -1))
    assert [10, 20, 30][two] == 30
    with pytest.raises(IndexError, match="the index 2 is out of range"):
        x[2]


def test_methods_and_numpys_functions():
    x = ops.convert_to_tensor(VALUES)
    assert_same(x.reshape(6, 4).T.astype("int32"), VALUES.reshape(6, 4).T.astype("int32"))
    assert_same(x.mean(axis=(0, 1), keepdims=True), VALUES.mean(axis=(0, 1), keepdims=True))
    assert (np.sum(x), np.argmax(x), len(x)) == (VALUES.sum(), 23, 2)
    assert [row.tolist() for row in x] == VALUES.tolist()
    assert (f"{x[0, 0, 0]:.2f}", repr(x[0, 0, :2])) == ("-7.00", "Tensor([-7., -6.], dtype=float32)")


def test_reading_copies_nothing_and_a_view_outlives_a_step():
    x = ops.convert_to_tensor(VALUES) + 1
    assert np.shares_memory(np.asarray(x), np.from_dlpack(x))
    assert np.shares_memory(np.asarray(keras_kerata.from_dlpack(VALUES)), VALUES)
    assert not np.asarray(x).flags.writeable
    assert ops.convert_to_numpy(x).flags.writeable

    variable = keras.Variable(x)
    view = np.asarray(variable.value)
    ops.fori_loop(0, 2, lambda _, carry: carry + ops.sum(variable.assign_add(1)), 0.0)
    np.testing.assert_array_equal(view, VALUES + 1)
    np.testing.assert_array_equal(variable.numpy(), VALUES + 3)


def test_writing_to_an_array_changes_no_tensor_that_was_made_of_it():
    values = np.zeros(3, "float32")
    later = ops.add(values, 1)
    variable = keras.Variable(values)
    values[:] = 9
    assert (later.tolist(), variable.numpy().tolist()) == ([1, 1, 1], [0, 0, 0])


def test_a_copied_variable_is_one_of_its_own():
    variable = keras.Variable(VALUES, name="w")
    for copied in (copy.deepcopy(variable), pickle.loads(pickle.dumps(variable))):
        copied.assign_add(1)
        assert_same(copied.value, VALUES + 1)
    assert_same(variable.value, VALUES)


def test_a_thread_may_read_a_variable_that_another_updates():
    counts = keras.Variable(np.zeros(100_000, "float32"))

    def count():
        for _ in range(50):
            ops.fori_loop(0, 10, lambda _, carry: carry + counts.assign_add(1)[0], 0.0)

    thread = threading.Thread(target=count)
    thread.start()
    while thread.is_alive():
        seen = counts.numpy()
        assert seen.min() == seen.max()
    assert counts.numpy()[0] == 500


def test_numpy_reductions_take_dtype_and_ddof():
    values = np.arange(12, dtype="int32").reshape(3, 4) ** 2
    for reduce, options in (np.std, {"ddof": 1}), (np.var, {"ddof": 2, "axis": 1}), (np.sum, {"dtype": "float32"}):
        np.testing.assert_allclose(reduce(ops.array(values), **options), reduce(values, **options), 1e-6)
