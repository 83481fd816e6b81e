import numpy as np
from op_case import array, case, floats, ints

# Every corner of every activation, and both tails.
CORNERS = array([[-40, -6, -3, -1, -0.5, -0.2, 0], [0.3, 0.5, 1, 2.5, 3, 6, 40]], dtype="float32")
PLAIN = """relu relu6 leaky_relu elu celu selu gelu sigmoid log_sigmoid hard_sigmoid sparse_sigmoid silu swish hard_silu
    hard_swish softplus squareplus sparse_plus softsign hard_tanh tanh_shrink soft_shrink hard_shrink"""

CASES = [
    *[case(op, CORNERS) for op in PLAIN.split()],
    *[case(op, ints(6, low=-4, high=9, dtype="int8")) for op in ["relu", "relu6", "hard_tanh", "sigmoid", "softmax"]],
    *[case(op, floats(2, 3, dtype="bfloat16")) for op in ["relu", "gelu", "softmax"]],
    case("relu6", array([np.nan, np.inf, -np.inf])).no_gradient("the values are not finite"),
    case("leaky_relu", floats(2, 3), negative_slope=-0.7),
    case("elu", floats(2, 3), alpha=0.4),
    case("celu", CORNERS, alpha=2.5),
    case("gelu", CORNERS, approximate=False),
    case("squareplus", floats(2, 3), b=0.5),
    case("soft_shrink", CORNERS, threshold=1.0),
    case("hard_shrink", CORNERS, threshold=1.0),
    case("threshold", CORNERS, 0.5, -2.0),
    case("threshold", ints(6), 4, 20),
    case("glu", floats(2, 6)),
    case("glu", floats(2, 4, 3), axis=-2),
    case("glu", floats(2, 3)).refused("even size"),
    *[case(op, floats(2, 5, low=-9, high=9)) for op in ["softmax", "log_softmax", "sparsemax"]],
    *[case(op, floats(2, 4, 3), axis=1) for op in ["softmax", "log_softmax", "sparsemax"]],
    *[case(op, floats(2, 3, 4), axis=(-1, 0)) for op in ["softmax", "log_softmax"]],
    case("softmax", floats(2, 3), axis=None),
    case("softmax", array([[1000, 999, -np.inf]])),
    case("softmax", floats(2, 0)),
    case("sparsemax", array([[0.4, 0.4, 0.1, -3], [1, 1, 1, 1]])),
]
