"""Sorting and searching."""

import numpy as np
from op_case import array, bools, case, floats, ints

ODD = array([[2, np.nan, -np.inf, 2, 0, 1], [1, 1, np.inf, 1, np.nan, -3]])
LADDER = array([-1, 0, 2, 2, 2, np.inf, np.nan])
PROBES = array([[2, -5, np.nan], [np.inf, -0.0, 3]])
REPEATS = array([[3, 1, 3], [3, 0, 7], [3, 1, 3], [-2, 9, 9]], dtype="int8")
EVERYTHING = {"return_index": True, "return_inverse": True, "return_counts": True}

CASES = [
    *[case(op, floats(2, 5, 3), 1) for op in ["sort", "argsort"]],
    *[case(op, ODD) for op in ["sort", "argsort"]],
    case("sort", bools(2, 3), None),
    case("argsort", array([2**31 + 1, 5, 2**31], dtype="uint32")),
    case("argsort", floats(2, 0)),
    case("argpartition", floats(2, 7), 2),
    case("argpartition", ints(6, 2, high=3, dtype="uint8"), -3, 0),
    case("top_k", floats(2, 6), 3),
    case("top_k", ODD, 5),
    case("top_k", array([-128, 5, 127, 5], dtype="int8"), 4),
    case("top_k", floats(3), 4).refused("k must be"),
    case("in_top_k", ints(6, high=4), floats(6, 4), 2),
    case("in_top_k", array([1, 3]), ODD, 2),
    case("searchsorted", LADDER, PROBES),
    case("searchsorted", LADDER, PROBES, "right"),
    case("searchsorted", array([1, 2, 3, 4], dtype="uint8"), array([-1, 2.5, 300])),
    case("searchsorted", floats(0), floats(2)),
    case("digitize", PROBES, array([-1.0, 2, 3])),
    case("digitize", ints(8), array([7, 4, 4, 1])),
    case("isin", PROBES, ODD),
    case("isin", ints(3, 3), ints(5, dtype="uint8"), invert=True),
    case("isin", ints(3), ints(0)),
    case("unique", ODD, size=12, fill_value=-9),
    case("unique", REPEATS, **EVERYTHING),
    case("unique", REPEATS, axis=0, size=5, **EVERYTHING),
    case("unique", REPEATS, axis=-1, size=2, return_counts=True),
    case("unique", floats(3, 2), axis=1),
    case("unique", ints(0), **EVERYTHING),
]
