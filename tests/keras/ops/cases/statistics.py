"""Moments, quantiles and counts."""

import numpy as np
from op_case import array, case, floats, ints

GAPS = array([[1.5, np.nan, -2, 4], [np.nan, np.nan, np.nan, np.nan], [0.5, 3, -1, 2]])

CASES = [
    *[case(op, floats(2, 3, 4), (1, -1), True) for op in ["var", "std", "median"]],
    *[case(op, ints(3, 5, dtype="int8")) for op in ["var", "std", "median"]],
    case("var", floats(2, 6, dtype="float16"), 1),
    *[case(op, GAPS, 1) for op in ["nanvar", "nanstd", "nanmedian", "median"]],
    case("nanvar", GAPS, keepdims=True),
    case("average", floats(2, 3), 1, floats(3, low=0.5)),
    case("average", floats(2, 3, 4), (2, 0), floats(4, 2, low=0.5)),
    case("average", ints(2, 3), weights=ints(2, 3, low=1)),
    case("average", floats(2, 3, dtype="bfloat16"), 0),
    case("average", floats(2, 3), 1, floats(2)).refused("expected weights"),
    case("cov", floats(3, 5)),
    case("corrcoef", floats(3, 5)),
    *[case(op, ints(6)) for op in ["cov", "corrcoef"]],
    case("quantile", floats(2, 6), 0.3, 1),
    case("quantile", floats(2, 3, 4), array([0, 0.45, 1]), (0, 2), keepdims=True),
    *[
        case("quantile", ints(2, 5, high=99), [0.125, 0.2, 0.375, 0.6], -1, method)
        for method in ["lower", "higher", "midpoint", "nearest"]
    ],
    case("quantile", floats(4), 1.001).refused("out of range"),
    case("percentile", floats(2, 6), 30, 1),
    case("percentile", floats(2, 3, dtype="float16"), [10, 100], keepdims=True),
    case("percentile", floats(4), -0.5).refused("out of range"),
    case("nanquantile", GAPS, 0.3, 1),
    case("nanquantile", GAPS, [0.1, 0.9], method="higher"),
    case("nanpercentile", GAPS, 70, 1, keepdims=True),
    case("histogram", floats(40), 5),
    case("histogram", array([-1, 0, 1, 1, 2.5, 4, 5, np.nan]), 4, (0, 4)),
    case("histogram", array([3, 3], dtype="uint8"), 2),
    case("bincount", array([1, 4, 1, 0])),
    case("bincount", array([[1, 2, 1], [0, 0, 3]], dtype="uint8"), ints(2, 3, dtype="int16"), 6),
    case("bincount", array([1, -1])).refused("found -1"),
]
