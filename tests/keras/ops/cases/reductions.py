"""Reductions, running sums and differences."""

import numpy as np
from op_case import array, bools, case, floats, ints

TIES = array([[1.0, 3, 3, -2, -2], [0, 0, 0, 0, 0]])
GAPS = array([[1.5, np.nan, -2, 4], [np.nan, np.nan, np.nan, np.nan], [0.5, 3, -1, 2]])
BYTES = ints(2, 3, low=100, high=250, dtype="uint8")
PLAIN = ["sum", "prod", "mean", "max", "min", "amax", "amin", "ptp", "any", "all", "logsumexp"]
WITHOUT_NAN = ["nansum", "nanprod", "nanmean", "nanmax", "nanmin", "nanargmax", "nanargmin"]

CASES = [
    *[case(op, floats(2, 3, 4), (-1, 1), True) for op in PLAIN],
    *[case(op, BYTES) for op in ["sum", "prod", "mean", "max", "ptp", "logsumexp"]],
    *[case(op, bools(3, 4), 0) for op in ["sum", "min", "any", "all"]],
    *[case(op, floats(2, 0), 1) for op in ["sum", "prod", "mean", "all", "logsumexp"]],
    *[case(op, floats(2, 300, low=0, dtype="bfloat16"), 1) for op in ["sum", "mean"]],
    case("sum", floats(2, 3), ()),
    case("sum", floats(2, 3), 0, keepdims=1),
    case("sum", floats(2, 3), (1, -1)).refused("named twice"),
    case("prod", array([[2.0, 0, 3], [0, 0, 5]]), 1),
    case("prod", BYTES, 0, dtype="int8"),
    case("max", TIES, 1, initial=2),
    case("min", ints(2, 0), 1, initial=7),
    case("max", floats(2, 0), 1).refused("empty axis"),
    case("logsumexp", array([[1000.0, 1001], [-np.inf, 0], [-np.inf, -np.inf], [np.inf, 1]]), 1),
    case("count_nonzero", GAPS * array([1.0, 1, 0, 1]), 1),
    case("count_nonzero", bools(2, 3)),
    *[case(op, TIES, -1) for op in ["argmax", "argmin"]],
    *[case(op, GAPS, 0, True) for op in ["argmax", "argmin"]],
    case("argmax", BYTES, keepdims=True),
    case("argmin", bools(3, 4)),
    *[case(op, floats(2, 4, 3), 1) for op in ["cumsum", "cumprod"]],
    *[case(op, BYTES) for op in ["cumsum", "cumprod"]],
    case("cumsum", bools(5)),
    case("cumsum", BYTES, -1, "float16"),
    case("cumprod", array([2.0, 0, 3, 0, 4])),
    case("diff", floats(2, 5), 2),
    case("diff", bools(4, 2), axis=0),
    case("diff", BYTES, 5),
    case("trapezoid", floats(2, 4), dx=0.5),
    case("trapezoid", floats(4, 2), floats(4), axis=0),
    case("trapezoid", floats(4, 2, dtype="float16")),
    case("trapezoid", ints(4, 2), floats(4, 2), axis=0),
    *[case(op, GAPS, 1) for op in [*WITHOUT_NAN, "nancumsum", "nancumprod"]],
    *[case(op, GAPS, keepdims=True) for op in ["nanmean", "nanmax", "nanargmin"]],
    *[case(op, BYTES) for op in ["nansum", "nanmin", "nanargmax", "nancumprod"]],
]
