"""The ops that take functions. Each program here has a twin in programs.cpp."""

from op_case import array, floats, program


def recurrence(keras, state, inputs, kernel, reverse=False):
    def step(carry, x):
        new = keras.ops.tanh(carry @ kernel + x)
        return new, new * carry

    return keras.ops.scan(step, state, inputs, reverse=reverse)


def backward_recurrence(keras, state, inputs, kernel):
    return recurrence(keras, state, inputs, kernel, reverse=True)


def branch_on_sum(keras, x, y):
    return keras.ops.cond(x.sum() > 0, lambda: keras.ops.sqrt(x) * y, lambda: x - y * y)


def one_of_three(keras, index, x):
    return keras.ops.switch(index, [keras.ops.sin, keras.ops.square, keras.ops.negative], x)


def doubling(keras, x, most=None):
    return keras.ops.while_loop(lambda _, x: x.sum() < 100, lambda count, x: (count + 1, x * 2), (0, x), most)


def doubling_at_most_twice(keras, x):
    return doubling(keras, x, 2)


def counted_sines(keras, x, gain):
    return keras.ops.fori_loop(1, 4, lambda index, state: keras.ops.sin(state) * gain + index, x)


def mapped_rows(keras, x, y):
    return keras.ops.map(lambda row: ((row[0] * row[1]).sum(), keras.ops.tanh(row[0])), (x, y))


def vectorized_rows(keras, x, y):
    return keras.ops.vectorized_map(lambda row: ((row[0] * row[1]).sum(), keras.ops.tanh(row[0])), (x, y))


def affine_maps(keras, a, b, **options):
    def join(first, then):
        return first[0] * then[0], first[1] * then[0] + then[1]

    return keras.ops.associative_scan(join, (a, b), **options)


def backward_affine_maps(keras, a, b):
    return affine_maps(keras, a, b, reverse=True, axis=1)


def clipped_gradient(keras, x, y):
    @keras.ops.custom_gradient
    def product(a, b):
        return a * b, lambda upstream: (keras.ops.clip(upstream * b, -0.5, 0.5), 2 * upstream)

    return keras.ops.tanh(product(x, y))


def slope(keras, x, y):
    return keras.ops.grad(lambda a, b: keras.ops.tanh(a @ b).sum())(x, y)


def recomputed(keras, x, y):
    return keras.remat(lambda a, b: keras.ops.sin(keras.ops.tanh(a @ b)))(x, y)


CASES = [
    *[program("scan", each, floats(2, 3), floats(4, 2, 3), floats(3, 3)) for each in (recurrence, backward_recurrence)],
    program("cond", branch_on_sum, floats(4, low=0.1), floats(4)),
    # The branch that is not taken would give NaN, and must stay out of the gradient.
    program("cond", branch_on_sum, floats(4, high=-0.1), floats(4)),
    *[program("switch", one_of_three, array(index), floats(3)) for index in (-1, 1, 5)],
    program("while_loop", doubling, floats(3, low=0.1)),
    program("while_loop", doubling, floats(3, low=50, high=60)),
    program("while_loop", doubling_at_most_twice, floats(3, low=0.1)),
    program("fori_loop", counted_sines, floats(3), floats(3)),
    program("map", mapped_rows, floats(4, 3), floats(4, 3)),
    program("vectorized_map", vectorized_rows, floats(4, 3), floats(4, 3)),
    program("associative_scan", affine_maps, floats(7, 2), floats(7, 2)),
    program("associative_scan", backward_affine_maps, floats(2, 4), floats(2, 4)),
    program("custom_gradient", clipped_gradient, floats(5), floats(5)),
    program("grad", slope, floats(2, 3), floats(3, 2)),
    program("grad", recomputed, floats(2, 3), floats(3, 2)),
]
