"""Activations, and what a weight can be given: initializers, regularizers and constraints."""

import keras
from harness import Case, add, case, compiled, numbers, stack
from keras import constraints, initializers, layers, regularizers

ACTIVATIONS = {
    "rectifiers": ["linear", "relu", "relu6", "leaky_relu", "elu", "celu", "selu", "softplus", "squareplus"],
    "gates": ["gelu", "silu", "hard_silu", "mish", "log_sigmoid", "tanh_shrink", "log_softmax"],
    "squashers": ["sigmoid", "hard_sigmoid", "tanh", "hard_tanh", "softsign", "softmax"],
    "exponential": ["exponential"],
}


def side_by_side(names):
    """One output each. The inputs reach past every corner, and with this loss no output drowns out another."""
    inputs = keras.Input((3,))
    model = keras.Model(inputs, [layers.Dense(6, name, name=name)(inputs) for name in names])
    compiled(model, keras.optimizers.SGD(0.01), ["mae"] * len(names))
    return Case(model, numbers(3, low=-8, high=8) if len(names) > 1 else None)


for group, names in ACTIVATIONS.items():
    add(f"activations_{group}", lambda names=names: side_by_side(names))


@case
def initializers_survive_the_trip():
    kinds = [
        *("glorot_normal", "he_uniform", "he_normal", "lecun_uniform", "lecun_normal", "ones"),
        initializers.Constant(0.3),
        initializers.Constant(numbers(3, rows=3)),
        initializers.Identity(0.5),
        initializers.Orthogonal(1.5, seed=1),
        initializers.RandomUniform(-1.0, 1.0),
        initializers.RandomNormal(0.1, 0.5),
        initializers.TruncatedNormal(0.0, 0.5, seed=2),
        initializers.VarianceScaling(0.5, "fan_out", "untruncated_normal"),
    ]
    inputs = keras.Input((3,))
    return Case(keras.Model(inputs, layers.Average()([layers.Dense(3, kernel_initializer=k)(inputs) for k in kinds])))


@case
def regularized_weights():
    first = layers.Dense(5, "tanh", kernel_regularizer=regularizers.L1(0.05), bias_regularizer="l2")
    second = layers.Dense(2, kernel_regularizer=regularizers.L1L2(0.02, 0.1), bias_regularizer=regularizers.L2(0.5))
    return Case(stack((4,), first, second), batch_size=5)


@case
def regularized_weights_that_start_at_zero():
    return Case(stack((4,), layers.Dense(2, bias_regularizer=regularizers.L1(0.1))), jitter=0)


@case
def regularized_activity():
    hidden = layers.Dense(5, "tanh", activity_regularizer=regularizers.L1L2(0.02, 0.05))
    return Case(stack((4,), hidden, layers.Dense(2)), batch_size=5)


CONSTRAINTS = {
    "non_neg": constraints.NonNeg,
    "max_norm": lambda: constraints.MaxNorm(0.8, axis=[0, 1]),
    "unit_norm": lambda: constraints.UnitNorm(axis=-1),
    "min_max_norm": lambda: constraints.MinMaxNorm(0.4, 0.6, rate=0.5),
}
for name, make in CONSTRAINTS.items():
    add(name, lambda make=make: Case(stack((5, 3), layers.Conv1D(4, 2, kernel_constraint=make()))))
