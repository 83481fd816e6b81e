"""Arithmetic, comparisons and bits."""

from itertools import cycle

import numpy as np
from op_case import array, bools, case, floats, ints

CORNERS = array([0.0, -0.0, 0.5, -0.5, 1.5, -2.5, 3, -1e30, np.inf, -np.inf, np.nan])
TIES = array([[0.0, 1, -2, 3]]), array([[0.0], [1], [-2]])
DIVIDENDS, DIVISORS = array([[7], [-7], [0], [-128]], "int8"), array([2, -2, 7, -1, 0], "int8")


def values(dtype, *shape):
    if dtype == "bool":
        return bools(*shape)
    if "float" in dtype:
        return floats(*shape, low=-9, high=9, dtype=dtype)
    return ints(*shape, low=np.iinfo(dtype).min, high=np.iinfo(dtype).max, dtype=dtype)


def each_with_each(op, x):
    return case(op, x[:, None], x).no_gradient("NaN and infinities")


UNARY = [
    "negative",
    "abs",
    "absolute",
    "fabs",
    "sign",
    "signbit",
    "square",
    "reciprocal",
    "floor",
    "ceil",
    "trunc",
    "round",
    "nan_to_num",
    "logical_not",
]
TESTS = ["isfinite", "isnan", "isinf", "isposinf", "isneginf"]
BINARY = [
    "add",
    "subtract",
    "multiply",
    "divide",
    "true_divide",
    "divide_no_nan",
    "floor_divide",
    "mod",
    "fmod",
    "maximum",
    "minimum",
    "fmax",
    "fmin",
    "copysign",
    "heaviside",
    "equal",
    "not_equal",
    "less",
    "less_equal",
    "greater",
    "greater_equal",
    "logical_and",
    "logical_or",
    "logical_xor",
]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor"]
SHIFTS = ["left_shift", "right_shift", "bitwise_left_shift", "bitwise_right_shift"]
NARROW = ["int8", "float16", "uint8", "bfloat16", "uint32", "int16", "uint16"]
# One pair for each way in which two types combine.
PAIRS = [
    ("uint8", "uint8"),
    ("uint8", "int8"),
    ("uint16", "int16"),
    ("float16", "bfloat16"),
    ("uint32", "int32"),
    ("bool", "int8"),
    ("uint8", "uint16"),
    ("int8", "float16"),
    ("bfloat16", "float32"),
    ("uint8", "int16"),
]

CASES = [
    *[case(op, floats(2, 3)) for op in UNARY],
    *[case(op, floats(2, 3), floats(3)) for op in BINARY],
    *[case(op, CORNERS) for op in TESTS],
    *[case(op, values(dtype, 5)) for op, dtype in zip(UNARY + TESTS, cycle(NARROW))],
    *[case(op, values(a, 2, 4), values(b, 4)) for op, (a, b) in zip(BINARY, cycle(PAIRS))],
    *[case(op, CORNERS).no_gradient("NaN") for op in ["sign", "signbit", "ceil", "trunc", "round", "nan_to_num"]],
    *[
        each_with_each(op, CORNERS)
        for op in ["maximum", "fmax", "fmin", "copysign", "heaviside", "less_equal", "isclose"]
    ],
    *[case(op, *TIES) for op in ["maximum", "minimum", "fmax", "divide_no_nan", "heaviside"]],
    *[case(op, DIVIDENDS, DIVISORS) for op in ["floor_divide", "mod", "fmod"]],
    *[case(op, DIVIDENDS[:3], DIVISORS) for op in ["gcd", "lcm"]],  # JAX's loop never ends for a type's lowest number.
    # Numbers are weak, but not in the functions of floats.
    case("add", values("uint8", 4), 200),
    case("add", bools(4), 1),
    case("add", bools(6), bools(6)),
    case("subtract", 0.5, values("int16", 4)),
    case("multiply", values("bfloat16", 4), 0.1),
    case("divide_no_nan", values("float16", 4), 3.0),
    case("equal", array([0.1, 0.2], "float16"), 0.1),
    case("add", values("int8", 4), 300).refused("300 does not fit int8"),
    case("subtract", bools(2), bools(2)).refused("bools cannot"),
    case("negative", bools(2)).refused("no negative"),
    case("negative", values("uint32", 4)),
    case("square", bools(4)),
    case("floor_divide", array([1, -1, 0, 7.5]), array([0.1, 0.1, 3, -2.5])),
    case("floor_divide", array([200, 7], "uint8"), array([7, 0], "uint8")),
    case("maximum", array([-1.0, 0, 1]), 0),
    case("clip", array([[-1.0, 0, 0.5], [1, 2, 0.25]]), 0, 1),
    case("clip", values("int8", 2, 3), array([-9, 0, 9], "int8"), None),
    case("clip", ints(5), 2.5, 6),
    case("round", floats(6, low=-99, high=99), 2),
    case("round", array([15, 25, -149, 151]), -1),
    case("nan_to_num", array(CORNERS[-4:-1], "bfloat16"), nan=1.0, posinf=2.0),
    case("power", floats(2, 3, low=0.1), floats(3)),
    case("power", array([-2, 0, 3], "float16"), 3),
    case("power", array([[-3], [0], [1], [7]]), array([0, 1, 11, 19])),
    case("power", values("uint8", 4), 5),
    case("power", ints(3), array([1, -2, 3])).refused("exponent -2"),
    case("power", ints(3), -1).refused("float_power"),
    case("float_power", floats(2, 3, low=0.1), floats(3)),
    case("float_power", ints(3, low=1), array([2, -1, 0])),
    case("gcd", array([2971215073, 0, 4000000000], "uint32"), array([1836311903, 5, 3000000000], "uint32")),
    case("gcd", floats(2), ints(2)).refused("integers"),
    case("lcm", ints(6, low=-999, high=999), 12),
    case("ldexp", floats(2, 3), array([-3, 0, 5])),
    case("ldexp", array([1e-30, 1e30, 1, -1]), array([200, -200, 128, -9999])).no_gradient("it overflows"),
    case("ldexp", floats(2), floats(2)).refused("integer"),
    case("nextafter", floats(2, 3), floats(3)),
    case("nextafter", array([0, -0.0, 1, 65504, np.inf, np.nan], "float16"), array([[-1], [0], [np.inf]], "float16")),
    case("isclose", array([1, 1.05, 1.2, np.nan]), array([1, 1, 1, np.nan]), rtol=0.1, equal_nan=True),
    case("allclose", floats(2, 3), floats(3)),
    case("allclose", ints(4), 5, atol=5.0),
    case("where", bools(2, 3), floats(2, 3), floats(3)),
    case("where", ints(5, high=2), values("float16", 5), 0.5),
    case("where", bools(2, 1), values("int8", 3), values("uint8", 3)),
    case("where", bools(2, 3)),
    case("select", [bools(2, 3), bools(3)], [floats(2, 3), floats(3)]),
    case("select", [bools(6), bools(6)], [values("uint8", 6), 7], values("int8", 6)),
    case("select", [bools(2)], [floats(2), floats(2)]).refused("one choice for each"),
    *[case(op, values(a, 2, 3), values(b, 3)) for op in BITWISE for a, b in [("int32", "int32"), ("uint8", "int8")]],
    case("bitwise_xor", bools(6), bools(6)),
    case("bitwise_and", floats(2), 1).refused("integers or bools"),
    *[case("bitwise_not", values(dtype, 5)) for dtype in ["int32", "uint8", "bool"]],
    case("bitwise_invert", values("int16", 5)),
    *[
        case(op, values(dtype, 3, 1), array([0, 3, 9, 31, 32, -1]).astype(dtype))
        for op, dtype in zip(
            SHIFTS * 2, ["int32", "int32", "uint32", "uint32", "int8", "uint8", "uint16", "int16"], strict=True
        )
    ],
]
