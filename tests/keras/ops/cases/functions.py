"""The elementary and the special functions. tests/tensor/accuracy_test.cpp follows them into their tails."""

from itertools import cycle

import numpy as np
from op_case import array, case, floats, ints

CORNERS = array([0.0, -0.0, 1, -1, 2, -3.5, -3, np.inf, -np.inf, np.nan])
DOMAINS = {
    **dict.fromkeys(
        [
            "exp",
            "exp2",
            "expm1",
            "cbrt",
            "sin",
            "cos",
            "arctan",
            "sinc",
            "deg2rad",
            "rad2deg",
            "sinh",
            "cosh",
            "tanh",
            "arcsinh",
        ],
        (-2, 2),
    ),
    **dict.fromkeys(["erf", "erfc", "angle", "real", "imag", "conj", "conjugate", "isreal"], (-2, 2)),
    **dict.fromkeys(["log", "log2", "log10", "log1p", "sqrt", "rsqrt"], (0.1, 9)),
    **dict.fromkeys(["tan", "arcsin", "arccos", "arctanh", "erfinv"], (-0.95, 0.95)),
    "arccosh": (1.1, 9),
    "lgamma": (-3, 12),
    "i0": (-12, 12),
}
WITH_CORNERS = [
    "exp2",
    "cbrt",
    "arcsin",
    "arccos",
    "arctan",
    "sinh",
    "cosh",
    "arcsinh",
    "arccosh",
    "arctanh",
    "angle",
    "erfc",
    "erfinv",
    "lgamma",
]
BINARY = ["logaddexp", "logaddexp2", "hypot", "arctan2", "gammainc"]


def narrow(dtype, low, high):
    return floats(5, low=low, high=high, dtype=dtype) if "float" in dtype else ints(5, low=1, high=7, dtype=dtype)


CASES = [
    *[case(op, floats(2, 3, low=low, high=high)) for op, (low, high) in DOMAINS.items()],
    *[
        case(op, narrow(dtype, *DOMAINS[op]))
        for op, dtype in zip(list(DOMAINS)[::2], cycle(["float16", "int8", "bfloat16", "uint32"]))
    ],
    *[case(op, CORNERS).no_gradient("NaN and infinities") for op in WITH_CORNERS],
    *[case(op, array([0.0])) for op in ["sinc", "i0", "cbrt", "sinh", "cosh", "arcsinh", "erfc", "erfinv"]],
    *[case(op, floats(2, 3, low=0.1, high=5), floats(3, low=0.1, high=5)) for op in BINARY],
    *[case(op, CORNERS[:, None], CORNERS).no_gradient("NaN and infinities") for op in BINARY[:-1]],
    *[case(op, array([0, 1, -50, 200.0]), array([0, 1, 50, -np.inf if "log" in op else 0])) for op in BINARY[:3]],
    case("hypot", narrow("float16", -2, 2), narrow("int8", 0, 0)),
    case("arctan2", ints(5, low=-3, high=3), 1),
    case("gammainc", array([[0.5], [3], [12], [40]]), array([0.2, 4, 11, 38, 60])),
    case("gammainc", array([[2], [-1], [np.nan]]), array([0, 1, -1, np.inf])).no_gradient("NaN and infinities"),
]
