"""Operations that read and write elements by their indices."""

import numpy as np
from op_case import array, bools, case, floats, ints

AT = np.s_
PLACES = array([[1, 2], [-1, 0], [1, 2]])
IDS = array([2, 0, -1, 2, 0])

CASES = [
    case("get_item", floats(2, 5, 3), AT[:, 1:4, -1]),
    case("get_item", floats(2, 6), AT[..., None, 4:0:-2]),
    case("get_item", ints(5, 4), AT[-99:99:3, 99:-99:-3]),
    case("get_item", floats(4, 2), AT[3:1]),
    case("get_item", floats(4, 2), -1),
    case("get_item", floats(4, 2), array([[3, -1], [0, 3]])),
    case("get_item", floats(2, 3, 4, 2), AT[:, array([[2], [0]]), array([1, -1, 1])]),
    case("get_item", floats(2, 3, 4, 5), AT[:, array([2, 0]), ::2, array([1, 4])]),
    case("get_item", floats(2, 3, 4), AT[1, :, array([1, 3])]),
    case("get_item", floats(2, 3, 4), AT[:, 1, ..., array([1, 3, 0])]),
    case("get_item", ints(2, 3, 2), AT[:, array([[True, False], [False, False], [True, True]])]),
    case("get_item", floats(3), 3).refused("out of range"),
    case("get_item", floats(3, 3), AT[array([0]), array([3])]).refused("out of range"),
    case("get_item", floats(3), AT[0, 0]).refused("cannot index 2 axes"),
    case("take", floats(2, 4, 3), array([[3, -1], [0, 1]]), 1),
    case("take", floats(2, 3, dtype="float16"), array([5, 0], dtype="uint8")),
    case("take", bools(2, 3), 2, -1),
    case("take", floats(0, 3), ints(0), 0),
    case("take", floats(3), array([3])).refused("out of range"),
    case("take_along_axis", floats(2, 4, 3), ints(2, 5, 3, low=-4, high=4), 1),
    case("take_along_axis", floats(2, 1, 4, 3), ints(1, 5, 2, 3, high=4), -2),
    case("take_along_axis", floats(2, 3), array([5, -6])),
    case("take_along_axis", floats(2, 3), ints(3, 1, high=3), 1).refused("expected indices that fit"),
    case("slice", floats(2, 5), (0, 1), (-1, 3)),
    case("slice", floats(4, 5), array([-3, 2]), (2, 2)),
    case("slice", floats(4), (3,), (2,)).refused("the start 3 is out of range"),
    case("slice_update", floats(2, 5), (0, 2), floats(2, 2)),
    case("slice_update", ints(3, 4, dtype="int8"), array([1, -2]), ints(1, 2, dtype="int8")),
    case("scatter", PLACES, floats(3, 2), (2, 3, 2)),
    case("scatter", ints(2, 3, 1, high=4), ints(2, 3, dtype="uint8"), (4,)),
    case("scatter_update", floats(3, 3, 2), array([[1, 2], [-1, 0]]), floats(2, 2)),
    case("scatter_update", bools(3, 3), PLACES, array([True, True, False])),
    *[case("scatter_update", floats(3, 3), PLACES, floats(3), reduction) for reduction in ("add", "max", "min", "mul")],
    case("scatter_update", floats(3, 2), array([[0, 2]]), floats(1)).refused("out of range"),
    *[case(f"segment_{name}", floats(5, 2), IDS, 4) for name in ("sum", "max", "min", "prod")],
    *[case(f"segment_{name}", ints(5, high=99, dtype="int8"), IDS, 3) for name in ("sum", "max", "min", "prod")],
    case("segment_sum", floats(5), IDS, 2).refused("the segment id 2 is out of range"),
    case("unravel_index", array([[23, 7], [0, -1]]), (2, 3, 4)),
    case("unravel_index", array([5], dtype="uint8"), (2, 3)),
    case("nonzero", array([[0, 1.5, np.nan], [-0.0, 0, 2]])),
    case("nonzero", array([False, False])),
]
