from op_case import array, bools, case, floats, ints


def variances(size):
    return floats(size, low=0.1)


def heads(steps, count=2, dtype="float32"):
    return floats(2, steps, count, 3, dtype=dtype)


CASES = [
    case("moments", floats(2, 3, 4), [1]),
    case("moments", floats(2, 3, 4, low=100, high=104), [0, -1], keepdims=True),
    case("moments", floats(5, 3, 4, low=100, high=104), [0, 1], keepdims=True),
    case("moments", floats(6, 4), [0]),
    case("moments", ints(3, 4), [0, 1]),
    case("moments", array([[-3000, 3000], [1, 2]], dtype="float16"), [1]),
    case("normalize", floats(2, 5)),
    case("normalize", floats(3, 4), axis=0, order=3),
    case("normalize", floats(2, 3, 2), axis=(1, 2)),
    case("normalize", array([[0.01, -0.02], [3, 4]]), order=1, epsilon=0.1),
    case("normalize", floats(2, 3, 2), axis=(1, 2), order=1),
    case("normalize", array([[0, 0], [3, 4]])),
    case("normalize", floats(2), order=0).refused("order must be at least 1"),
    case("batch_normalization", floats(2, 3, 4), floats(4), variances(4), -1, floats(4), floats(4)),
    case("batch_normalization", floats(2, 3, 4), floats(3), variances(3), 1, epsilon=0.5),
    case("batch_normalization", floats(2, 3, dtype="float16"), floats(3), variances(3), 1, scale=floats(3)),
    case("batch_normalization", floats(2, 3), floats(2), variances(3), 1).refused("a mean of shape"),
    case("layer_normalization", floats(2, 3, 5), floats(5), floats(5)),
    case("layer_normalization", floats(2, 3, 2, 4), floats(3, 4), floats(1, 3, 1, 1), axis=[1, 3], epsilon=0.3),
    case("layer_normalization", floats(2, 6, dtype="bfloat16")),
    case("layer_normalization", floats(2, 4, 3), floats(4), axis=1, rms_scaling=True),
    case("layer_normalization", floats(2, 3), floats(4)).refused("gamma"),
    case("rms_normalization", floats(2, 3, 5), floats(5)),
    case("rms_normalization", floats(2, 3, 4), floats(3, 1), axis=[-2, 0], epsilon=0.3),
    case("rms_normalization", floats(2, 6, dtype="float16")),
    case("dot_product_attention", heads(4), heads(5), heads(5)),
    case("dot_product_attention", heads(4, 6), heads(5), heads(5), floats(6, 4, 5), scale=0.9, is_causal=True),
    # With two keys, some queries have none left.
    case("dot_product_attention", heads(6, 4), heads(2, 1), heads(2, 1), mask=bools(2, 1, 6, 2)),
    case("dot_product_attention", *[heads(3, dtype="bfloat16") for _ in range(3)]),
    case("dot_product_attention", heads(2, 3), heads(2), heads(2)).refused("3 heads must be a multiple"),
    case("dot_product_attention", heads(2), heads(2), heads(2), mask=bools(3, 2)).refused("mask: "),
]
