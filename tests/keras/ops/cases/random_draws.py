"""The bits are not JAX's, so these compare types, shapes and quantiles. tests/tensor/random_test.cpp is stricter."""

import numpy as np
from op_case import array, case, floats

N = 20000


def quantiles(x):
    return np.quantile(x, [0.1, 0.3, 0.5, 0.7, 0.9], axis=0)


def moments(x):
    return [x.mean(0), x.std(0)]


def ends(x):
    return [x.min(0), x.max(0)]


def shares(x):
    return [(x == label).mean(1) for label in range(4)]


def columns(x):
    return [np.sort(x, 0), (x[:, 0] == x[:, 1] - 1).mean()]


def kept(x):
    return [(x != 0).mean(), x.max(), np.ptp(x, axis=1).max()]


CASES = [
    case("random.uniform", (N,), seed=1).statistics(quantiles, atol=0.02),
    case("random.uniform", (N, 2), array([-1.0, 2.0]), 3.0, "float16", 1).statistics(quantiles, atol=0.08),
    case("random.uniform", (2,), dtype="int32", seed=1).refused("floats, found int32"),
    case("random.normal", (N,), seed=1).statistics(quantiles, atol=0.06),
    case("random.normal", (N, 2), array([5.0, -1.0]), 0.5, seed=array([1, 2], "uint32")).statistics(moments, atol=0.02),
    case("random.normal", (), dtype="bfloat16").statistics(np.isfinite, atol=0),
    case("random.normal", (2,), seed=-1).refused("seed must be from 0"),
    case("random.truncated_normal", (N,), 1.0, 0.5, seed=1).statistics(lambda x: moments(x) + ends(x), atol=0.02),
    case("random.randint", (N,), -3, 4, seed=1).statistics(lambda x: moments(x) + ends(x), atol=0.08),
    case("random.randint", (N, 3), array([-9, 7, 9]), array([300, 7, 2]), "uint8", 1).statistics(ends, atol=0),
    case("random.categorical", array([[0, 1, -np.inf, 2], [3, 0, 0, 1]]), N, seed=1).statistics(shares, atol=0.02),
    case("random.categorical", array([[0, np.inf, 1]], "float16"), 3, "uint8", 1),
    case("random.categorical", floats(3), 2, seed=1).refused("batch, classes"),
    case("random.shuffle", array(np.arange(400).reshape(200, 2)), seed=1).statistics(columns, atol=0.05),
    case("random.shuffle", floats(2, 5, dtype="float16"), -1, 1).statistics(np.sort, atol=0),
    case("random.dropout", array(np.ones((N, 2))), 0.25, seed=1).statistics(kept, atol=0.02),
    case("random.dropout", array(np.ones((N, 2)), "float16"), 0.6, (None, 1), 1).statistics(kept, atol=0.02),
    *[case("random.dropout", floats(3), rate, seed=1) for rate in [0.0, 1.0]],
    case("random.gamma", (N, 2), array([0.3, 2.0]), seed=1).statistics(quantiles, atol=0.12),
    case("random.beta", (N, 2), array([0.3, 4.0]), 2.0, seed=1).statistics(quantiles, atol=0.02),
    case("random.binomial", (N, 2), array([5, 40]), array([0.8, 0.4]), seed=1).statistics(moments, atol=0.12),
    case(
        "random.binomial", (7,), array([0, 3, 3, -1, 3, np.nan, np.inf]), array([0.5, 0, 1, 0.5, 2, 0.5, 0.5]), seed=1
    ).statistics(lambda x: np.nan_to_num(x, nan=-1, posinf=-2), atol=0),
]
