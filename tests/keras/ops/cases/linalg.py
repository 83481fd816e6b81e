import numpy as np
from op_case import array, case, floats, ints, program


def regular(*shape):
    """Well conditioned, with its large elements off the diagonal so that rows must be swapped."""
    return floats(*shape, low=-1, high=1) + 4 * np.eye(*shape[-2:], dtype="float32")[::-1]


def positive(*shape):
    return floats(*shape, low=-0.5, high=0.5) + 3 * np.eye(shape[-1], dtype="float32")


def unsigned(*results):
    """Products of elements within a column of the first and a row of the last, which no choice of signs changes."""
    u, s, vh = results
    k = s.shape[-1]
    return [s, u[..., :, None, :k] * vh.swapaxes(-1, -2)[..., None, :, :k]]


def unsigned_and_complete(u, s, vh):
    return [*unsigned(u, s, vh), u @ u.swapaxes(-1, -2), vh @ vh.swapaxes(-1, -2)]


def projectors(values, vectors):
    return [values, vectors[..., :, None, :] * vectors[..., None, :, :]]


def along_tangents(keras, x, y, dx, dy):
    values, tangents = keras.ops.jvp(lambda a, b: (keras.ops.tanh(a @ b), keras.ops.softmax(a)), (x, y), (dx, dy))
    return [*values, *tangents]


SINGULAR = array([[1.0, 2, 3, 1], [2, 4, 6, 2], [1, 0, 1, 3], [0, 1, 5, 1]])
RANK_ONE = array([[1.0, 2, -1], [2, 4, -2], [0, 0, 0], [-1, -2, 1]])

CASES = [
    case("cholesky", positive(2, 4, 4)),
    case("cholesky", positive(3, 3), upper=True),
    case("cholesky", floats(2, 3)).refused("square"),
    case("cholesky_inverse", positive(4, 4)),
    case("cholesky_inverse", positive(3, 3), upper=True),
    case("lu_factor", regular(2, 4, 4)),
    case("lu_factor", regular(5, 3)),
    case("lu_factor", regular(2, 2, 4)),
    case("inv", regular(2, 4, 4)),
    case("inv", array([[1, 2], [3, 4]])),
    case("solve", regular(2, 4, 4), floats(2, 4, 3)),
    case("solve", regular(2, 3, 3), floats(2, 3)),
    case("solve", regular(3, 3), floats(2, 3, 3)),
    case("solve", regular(3, 3), floats(2, 2)).refused("a row of b"),
    case("solve_triangular", positive(2, 4, 4), floats(2, 4, 3)),
    case("solve_triangular", positive(3, 3), floats(3), lower=True),
    case("matrix_power", floats(2, 3, 3), 5),
    case("matrix_power", regular(3, 3), -2),
    *[case("matrix_power", ints(2, 2), n) for n in [0, 3]],
    case("det", regular(2, 4, 4)),
    case("det", array([[[1.0, 2], [2, 4]], [[0, 0], [0, 3]], [[0, 0], [0, 0]]])),
    case("det", SINGULAR),
    case("slogdet", regular(3, 3, 3)),
    case("slogdet", SINGULAR).no_gradient("it is not finite"),
    case("logdet", positive(2, 3, 3)),
    case("qr", regular(2, 4, 3)),
    case("qr", regular(2, 4)),
    case("qr", regular(5, 2), mode="complete"),
    case("eigh", floats(2, 5, 5)).comparing(projectors),
    case("eigh", array([[2.0, 1], [1, 2]])).comparing(projectors),
    case("svd", floats(2, 4, 4)).comparing(unsigned),
    case("svd", floats(5, 3), full_matrices=False).comparing(unsigned),
    case("svd", floats(2, 4)).comparing(unsigned_and_complete),
    case("svd", floats(2, 3, 4), compute_uv=False),
    case("matrix_rank", floats(2, 3, 4)),
    case("matrix_rank", RANK_ONE),
    case("matrix_rank", array(np.diag([3.0, 0.5, 0.1])), tol=0.2),
    case("pinv", regular(2, 5, 3)),
    case("pinv", RANK_ONE.T),
    case("pinv", floats(3, 3), rcond=0.5),
    case("lstsq", regular(5, 3), floats(5, 2)),
    case("lstsq", floats(3, 4), floats(3), rcond=0.5),
    case("norm", floats(2, 3, 4), axis=-1),
    case("norm", ints(2, 3, 2), keepdims=True),
    *[case("norm", floats(3, 4), ord=order, axis=0, keepdims=True) for order in [0, 1, -np.inf, 2.5]],
    *[case("norm", floats(3, 2, 4), ord=order, axis=(2, 0)) for order in ["fro", "nuc", -1, np.inf, 2]],
    case("norm", floats(3), ord="nuc").refused("2 axes"),
    case("norm", floats(3, 3), ord=3).refused("no norm of order 3"),
    program("jvp", along_tangents, floats(2, 3), floats(3, 2), floats(2, 3), floats(3, 2)),
]
