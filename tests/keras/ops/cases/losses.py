import numpy as np
from op_case import array, case, floats, ints


def shares(*shape):
    return floats(*shape, low=0.05, high=1)


LABELS = array([[1, 1, 2], [3, 2, -1], [2, 0, 0]])
LENGTHS = array([6, 4, 1])

CASES = [
    case("one_hot", ints(2, 3, low=-1, high=5), 4),
    case("one_hot", ints(2, 3, high=4, dtype="uint8"), 4, axis=1, dtype="bool"),
    case("one_hot", array([1, 1.5, np.nan]), 3, axis=0, dtype="int32"),
    case("multi_hot", ints(3, 4, low=-1, high=6), 5),
    case("multi_hot", array([3, 0, 3]), 5, dtype="uint8"),
    *[case("multi_hot", ints(2, 3, 2, low=-1, high=4), 4, axis=axis) for axis in [0, 1, 2, 3]],
    case("binary_crossentropy", shares(2, 3), shares(2, 3)),
    case("binary_crossentropy", ints(5, high=2), array([-40, -1, 0, 2, 40], dtype="float32"), from_logits=True),
    case("binary_crossentropy", array([1, 0, 0]), array([0, 0, 0.5])),
    case("binary_crossentropy", shares(2, 1), shares(2, 3)).refused("must have the same shape"),
    case("categorical_crossentropy", shares(2, 4), shares(2, 4)),
    case("categorical_crossentropy", shares(2, 4, 3), floats(2, 4, 3, low=-30, high=30), from_logits=True, axis=1),
    case("categorical_crossentropy", ints(2, 3, high=2), floats(2, 3, dtype="float16"), from_logits=True),
    case("sparse_categorical_crossentropy", ints(2, 3, high=4), shares(2, 3, 4)),
    case("sparse_categorical_crossentropy", ints(3, 1, high=4), floats(3, 4, low=-30, high=30), from_logits=True),
    case("sparse_categorical_crossentropy", ints(2, 3, high=3), floats(2, 3, 3), True, axis=1),
    case("sparse_categorical_crossentropy", array([1]), array([[0, -50]], dtype="float16"), True),
    case("sparse_categorical_crossentropy", array([4]), shares(1, 4)).refused("label 4 is out of range"),
    case("psnr", shares(2, 3, 4), shares(2, 3, 4), 1.5),
    case("psnr", shares(2, 3), shares(3, 2), 1.0).refused("one shape"),
    case("ctc_loss", LABELS, floats(3, 6, 4), array([3, 2, 0]), LENGTHS),
    case("ctc_loss", ints(2, 2, high=3), floats(2, 5, 4, dtype="float16"), array([2, 1]), array([5, 3]), mask_index=3),
    case("ctc_loss", LABELS[:1], floats(1, 3, 4), array([3]), array([3])).no_gradient("near 1e5, few digits are left"),
    case("ctc_loss", LABELS, floats(3, 6, 4), array([3, 3, 0]), LENGTHS).refused("label -1 is out of range"),
    case("ctc_loss", LABELS, floats(3, 5, 4), array([3, 2, 0]), LENGTHS).refused("output length 6 is out of range"),
    case("ctc_decode", floats(3, 6, 3), LENGTHS),
    case("ctc_decode", floats(3, 6, 3), LENGTHS, merge_repeated=False, mask_index=2),
    *[
        case("ctc_decode", floats(3, 8, 4), array([8, 5, 2]), "beam_search", width, 3, mask_index=blank).no_gradient(
            "a search has none"
        )
        for width, blank in [(3, 0), (12, 2)]
    ],
    case("ctc_decode", floats(3, 6, 3), LENGTHS, mask_index=3).refused("mask_index must be one of"),
]
