import os
import signal
import threading

import keras
import numpy as np
import pytest
from keras import layers, ops

import keras_kerata


def test_loops_and_branches_take_nested_structures():
    def step(carry, row):
        total = carry["total"] + row["a"] * row["b"]
        return {"total": total, "count": carry["count"] + 1}, [total, None]

    last, (totals, nothing) = ops.scan(step, {"total": 0, "count": 0}, {"a": np.arange(4.0), "b": np.full(4, 2.0)})
    assert (last["total"], last["count"], totals.tolist(), nothing) == (12, 4, [0, 2, 6, 12], None)

    count, powers = ops.while_loop(lambda i, p: i < 9, lambda i, p: (i + 1, {"x": p["x"] * 2}), (0, {"x": 1.0}), 5)
    assert (count, powers["x"]) == (5, 32)
    signs = ops.map(lambda x: ops.cond(x > 0, lambda: {"s": 1.0}, lambda: {"s": x}), np.array([3.0, -2.0]))
    assert signs["s"].tolist() == [1, -2]
    assert ops.switch(7, [ops.add, ops.subtract], 5, 3) == 2
    assert ops.associative_scan(ops.add, np.arange(5)).tolist() == [0, 1, 3, 6, 10]


def count_the_odd(counter):
    def step(index, carry):
        ops.cond(index % 2 == 1, lambda: counter.assign_add(1), lambda: counter.value)
        return carry

    ops.fori_loop(0, 7, step, 0)


def test_assignments_leave_a_branch_inside_a_loop():
    counter = keras.Variable(10.0)
    count_the_odd(counter)
    assert counter.numpy() == 13


def test_under_a_stateless_scope_they_go_to_the_scope():
    counter = keras.Variable(10.0)
    with keras.StatelessScope([(counter, 20.0)]) as scope:
        count_the_odd(counter)
    assert (scope.get_current_value(counter), counter.numpy()) == (23, 10)


def test_gradients_of_tensors_and_of_variables():
    x, y = np.array([1.0, 2.0]), np.array([3.0, 4.0])
    first, second = ops.grad(lambda a, b: a["x"] ** 2 * b, argnums=(0, 1))({"x": x}, y)
    assert (first["x"].tolist(), second.tolist()) == ([6, 16], [1, 4])
    assert ops.grad(ops.grad(lambda a: a**3))(2.0) == 12

    dense = layers.Dense(1, kernel_initializer="ones")
    dense.build((None, 2))
    by_reading = ops.grad(lambda _: dense(x[None]) ** 2)(dense.trainable_weights)
    by_passing = ops.grad(lambda given: dense.stateless_call(given, [], x[None])[0] ** 2)(dense.trainable_weights)

    def loss_and_output():
        output = dense(x[None])
        return ops.sum(output**2), output

    (loss, output), with_aux = keras_kerata.value_and_grad(loss_and_output, dense.trainable_weights, has_aux=True)
    assert (loss, output) == (9, 3)
    for kernel, bias in (by_reading, by_passing, with_aux):
        assert (kernel.tolist(), bias.tolist()) == ([[6], [12]], [6])


def test_outside_a_compiled_step_a_differentiated_function_may_branch_on_values():
    w = keras.Variable(3.0)
    for value, slope in ((3.0, 6), (-3.0, -1)):
        w.assign(value)
        assert keras_kerata.value_and_grad(lambda: w * w if float(w) > 0 else -w, [w])[1][0] == slope


def test_a_gradient_of_ones_own_and_remat():
    @ops.custom_gradient
    def rounded(x, factor):
        return ops.round(x), lambda upstream: (upstream * factor, None)

    assert rounded(ops.array(1.4), 5) == 1
    assert ops.grad(lambda x: keras.remat(rounded)(x * 2, 5))(1.4) == 10


class Pooled(layers.Layer):
    def build(self, shape):
        self.table = ops.convert_to_tensor(np.arange(100.0)) * 2

    def call(self, x):
        return x[:, ::32] * self.table[: x.shape[1] : 32, None]


class Outer(keras.Model):
    def __init__(self):
        super().__init__()
        self.pooled = Pooled()

    def call(self, x):
        return self.pooled(x)


def test_shapes_are_found_by_tracing_and_what_build_keeps_outlives_that():
    model = Outer()
    assert model(keras.Input((None, 3))).shape == (None, None, 3)
    assert model(np.ones((1, 40, 1))).tolist() == [[[0], [64]]]
    assert layers.Lambda(lambda x: ops.reshape(x, (-1, 2, 5)))(keras.Input((5,))).shape == (None, 2, 5)


def test_a_bad_index_names_the_users_line_and_changes_nothing():
    total, table = keras.Variable(0.0), ops.arange(3.0)

    def step(index, carry):
        return carry + total.assign_add(ops.take(table, index))

    line = step.__code__.co_firstlineno + 1
    with pytest.raises(keras_kerata.InputError, match=rf"test_tracing.py:{line}.*take: the index 3 is out of range"):
        ops.fori_loop(0, 4, step, 0.0)
    assert total.numpy() == 0


def test_reading_a_traced_value_says_why_it_cannot():
    with pytest.raises(ValueError, match="a traced tensor has no values"):
        ops.map(lambda x: 1.0 if x > 0 else 0.0, np.ones(2))


def test_ctrl_c_ends_a_loop_that_never_would_and_other_threads_run_meanwhile():
    turns = keras.Variable(5.0)

    def step(x):
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        turns.assign_add(1)
        return x

    with pytest.raises(KeyboardInterrupt):
        ops.while_loop(lambda x: x > 0, step, ops.array(1.0))
    assert turns.numpy() == 5
