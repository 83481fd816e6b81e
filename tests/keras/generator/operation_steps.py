"""Steps that add functions of keras.ops, in the form that layer_steps.py describes."""

import numpy as np
from keras import layers, ops

from generator.graph import Value
from generator.steps import step


def on_tensor(function):
    return lambda v: Value(function(v.plain()))


def as_floats(x):
    return ops.cast(x, "float32")


@step(2, any_length=True)
def elementwise(g, v):
    constant = g.pick(2, 0.7, np.float32(1.5), g.uniform(v.shape[-1:], 0.5, 2), np.arange(v.shape[-1]) + 1)
    function = g.pick(
        *(ops.negative, ops.abs, ops.absolute, ops.square, ops.tanh, ops.sigmoid, ops.relu),
        lambda x: ops.exp(-abs(x)),
        lambda x: ops.log(x**2 + 1),
        lambda x: ops.sqrt(ops.abs(x) + 0.5),
        lambda x: ops.power(ops.sigmoid(x), constant),
        lambda x: ops.power(1.5, x),
        lambda x: ops.subtract(constant, x),
        lambda x: x / constant,
        lambda x: ops.divide(constant, 1 + x * x),
        lambda x: ops.maximum(x * constant, -0.3),
        lambda x: ops.minimum(0.4, x + ops.zeros_like(x)),
        lambda x: x * ops.stop_gradient(x) + ops.ones_like(x),
    )
    return lambda v: Value(function(v.tensor))


@step(1, any_length=True)
def conversion(g, v):
    return lambda v: Value(as_floats(v.tensor), v.masked)


def comparison(g):
    return g.pick(ops.less, ops.less_equal, ops.greater, ops.greater_equal)


@step(2, any_length=True)
def binary(g, v):
    other = g.partner(g.pick(v.shape, (*v.shape[:-1], 1)), v).tensor
    compare, join = comparison(g), g.pick(ops.logical_and, ops.logical_or, ops.add, ops.multiply, ops.not_equal)
    function = g.pick(
        *(ops.add, ops.subtract, ops.multiply, ops.maximum, ops.minimum),
        lambda a, b: ops.true_divide(a, ops.abs(b) + 1),
        lambda a, b: ops.where(compare(a, 0.123), a, b),
        lambda a, b: ops.where(ops.logical_not(compare(b, -0.123)), 0.5, a),
        lambda a, b: a * as_floats(join(compare(a, 0.123), b > -0.234)) + b,
    )
    return lambda v: Value(function(v.tensor, other))


@step(3, any_length=True)
def integer_arithmetic(g, v):
    """Integers and truth values are combined in Keras's types, where bytes wrap around, and then added as floats."""

    def operand():
        dtype = g.pick("uint8", "uint8", "int32", "int64", "bool")
        return g.integers(v.shape, dtype, *{"uint8": (0, 256), "bool": (0, 2)}.get(dtype, (-99, 100)))

    def signed(x):
        return ops.cast(x, "int32") if x.dtype == "bool" else x

    number = g.pick(3, 100, 2.0, 2.5, True, np.arange(v.shape[-1], dtype=g.pick("int32", "uint8", "float32")))
    join = g.pick(ops.add, ops.multiply, ops.maximum, ops.minimum, ops.equal, comparison(g))
    merge = g.pick(layers.Add, layers.Multiply, layers.Maximum, layers.Average)
    functions = (
        lambda x: join(x, operand()),
        lambda x: join(x, number),
        lambda x: merge()([x, operand()]),
        lambda x: signed(x) - g.pick(7, 128),
        lambda x: g.pick(ops.negative, ops.abs, ops.square, ops.relu)(signed(x)),
        lambda x: signed(x) ** 2,
        lambda x: x / 3,
        lambda x: ops.where(operand(), x, g.pick(0, 1.5)),
        lambda x: ops.cast(x, g.pick("bool", "float32", "int32", "int32" if "float" in x.dtype else "uint8")),
        lambda x: g.pick(ops.sum, ops.max, ops.mean, ops.any, ops.all)(x, axis=-1, keepdims=True),
        lambda x: ops.matmul(signed(x), np.ones((x.shape[-1], 1), "int32")),
    )
    x = operand()
    for _ in range(g.pick(1, 2, 3)):
        x = g.pick(*functions)(x)
    x = as_floats(x)
    bounded = x / (ops.abs(x) + 50)
    return lambda v: Value(v.tensor + bounded)


@step(2)
def reduction(g, v):
    reduce, axes = g.pick(ops.sum, ops.mean, ops.max, ops.min), g.pick((g.axis(v.rank),), g.axes(v.rank))
    axis = axes[0] if len(axes) == 1 else axes
    if len(axes) < v.rank and g.chance(0.6):
        return on_tensor(lambda x: reduce(x, axis))
    return on_tensor(lambda x: x + 0.5 * reduce(x, axis=axis, keepdims=True))


@step(1, any_length=True)
def across_rows(g, v):
    reduce, axis = g.pick(ops.mean, ops.max, ops.min), g.pick(0, (0, -1), None)
    return on_tensor(g.pick(lambda x: x + reduce(x, axis, keepdims=True), lambda x: ops.softmax(x, axis)))


@step(2, any_length=True)
def softmax(g, v):
    function, axis = g.pick(ops.softmax, ops.log_softmax), g.pick(g.axis(v.rank), g.axes(v.rank))
    if g.chance(0.8):
        return on_tensor(lambda x: function(x, axis))
    mask = ops.cast(g.mask(v.shape), "bool")
    return on_tensor(lambda x: ops.softmax(ops.where(mask, x, float("-inf"))))


@step(1)
def product(g, v):
    if v.rank != 2 or g.chance(0.4):
        matrix = g.uniform((v.shape[-1], g.width()))
        return on_tensor(lambda x: ops.matmul(x, matrix))
    other = g.partner(v.shape).tensor
    return on_tensor(lambda x: x @ ops.transpose(other, (0, 2, 1)) / 2)


@step(2)
def indexing(g, v):
    def some_slice(size):
        while True:
            ends = [g.pick(None, g.random.randint(-size - 1, size + 1)) for _ in range(2)]
            if range(size)[found := slice(*ends, g.pick(None, 1, 2, -1, -2))]:
                return found

    key = [some_slice(size) for size in v.shape]
    if v.rank > 1 and g.chance(0.5):
        axis = g.random.randrange(v.rank)
        key[axis] = g.random.randrange(-v.shape[axis], v.shape[axis])
    elif v.rank < 3 and g.chance(0.3):
        key.insert(g.random.randint(0, v.rank), None)
    key = (..., key[-1]) if g.chance(0.2) else (slice(None), *key)
    return on_tensor(lambda x: x[key])


@step(2, grows=True)
def rearranging(g, v):
    order, other = (0, *g.random.sample(range(1, v.rank + 1), v.rank)), g.pick(list, tuple)
    axis, new_axis = g.axis(v.rank), g.axis(v.rank + 1)
    functions = [
        lambda x: ops.transpose(x, order),
        lambda x: ops.reshape(x, (-1, *reversed(v.shape))),
        lambda x: ops.concatenate(other([x, ops.tanh(x)]), axis),
        lambda x: ops.squeeze(ops.expand_dims(x, new_axis), new_axis),
    ]
    if v.rank < 3:
        functions += [lambda x: ops.stack([x, x * x], new_axis), lambda x: ops.expand_dims(x, new_axis)]
    return on_tensor(g.pick(*functions))
