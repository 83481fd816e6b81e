"""Every optimizer, option and schedule. With `relay`, the optimizer's state also goes from Keras to Kerata and back."""

from harness import Case, add, numbers, stack
from keras import layers, optimizers
from keras.optimizers import schedules


def trained_by(optimizer, **options):
    """No weight here has a true gradient of zero, at which the adaptive optimizers would magnify rounding."""
    model = stack((4,), layers.Dense(5, "tanh"), layers.Dense(2), optimizer=optimizer)
    # Batches of very different sizes of error, so that averages, maxima and limits all come into play.
    y = numbers(2) * [[scale] for scale in (8, 1, 3) for _ in range(4)]
    return Case(model, y=y.astype("float32"), epochs=2, **options)


ADAM = {"learning_rate": 0.02, "beta_1": 0.7, "beta_2": 0.6, "epsilon": 0.01}

STATEFUL = {
    "sgd_momentum": lambda: optimizers.SGD(0.02, momentum=0.8),
    "sgd_nesterov": lambda: optimizers.SGD(0.02, momentum=0.8, nesterov=True, weight_decay=0.5),
    "adam_amsgrad": lambda: optimizers.Adam(**ADAM, amsgrad=True),
    "adamw": lambda: optimizers.AdamW(**ADAM, weight_decay=0.3),
    "nadam": lambda: optimizers.Nadam(**ADAM),
    "adamax": lambda: optimizers.Adamax(**ADAM),
    "rmsprop_centered_momentum": lambda: optimizers.RMSprop(0.01, rho=0.7, momentum=0.5, epsilon=0.01, centered=True),
    "adagrad": lambda: optimizers.Adagrad(0.05, initial_accumulator_value=0.5, epsilon=0.1),
    "adadelta": lambda: optimizers.Adadelta(0.8, rho=0.7, epsilon=1e-3),
    "adafactor": lambda: optimizers.Adafactor(0.5, beta_2_decay=-0.6, epsilon_2=0.3, clip_threshold=0.9),
    "ftrl": lambda: optimizers.Ftrl(0.1, -0.4, 0.3, 0.02, 0.1, 0.05, beta=0.2),
    "lamb": lambda: optimizers.Lamb(**ADAM, weight_decay=0.3),
    "lion": lambda: optimizers.Lion(0.01, 0.7, 0.8),
    "muon": lambda: optimizers.Muon(0.05, 0.7, 0.6, 0.3, weight_decay=0.1, exclude_layers=["dense_1"], momentum=0.8),
    "schedule_free": lambda: optimizers.ScheduleFreeAdamW(**ADAM, warmup_steps=3, weight_decay=0.2),
    "moving_average": lambda: optimizers.Adam(**ADAM, use_ema=True, ema_momentum=0.6, ema_overwrite_frequency=4),
    "accumulation": lambda: optimizers.Nadam(**ADAM, gradient_accumulation_steps=4, clipnorm=1.0, weight_decay=0.3),
    "accumulated_average": lambda: optimizers.AdamW(
        schedules.ExponentialDecay(0.05, 4, 0.5), use_ema=True, ema_momentum=0.7, gradient_accumulation_steps=2
    ),
    "adam_on_a_schedule": lambda: optimizers.Adam(schedules.ExponentialDecay(0.05, 4, 0.5), weight_decay=0.5),
}
for name, make in STATEFUL.items():
    add(name, lambda make=make: trained_by(make(), relay=True))

for name in "adam", "adamw", "nadam", "adamax", "rmsprop", "adagrad", "sgd":
    add(f"{name}_by_name", lambda name=name: trained_by(name), slow=True)

add("rmsprop_momentum", lambda: trained_by(optimizers.RMSprop(0.01, momentum=0.5), relay=True), slow=True)
add("rmsprop_centered", lambda: trained_by(optimizers.RMSprop(0.01, centered=True), relay=True), slow=True)

add("clipnorm", lambda: trained_by(optimizers.SGD(0.05, clipnorm=0.8)))
add("clipvalue", lambda: trained_by(optimizers.SGD(0.05, clipvalue=0.3)))
add("global_clipnorm", lambda: trained_by(optimizers.SGD(0.05, global_clipnorm=2.0)))

SCHEDULES = {
    "exponential_staircase": lambda: schedules.ExponentialDecay(0.05, 2, 0.5, staircase=True),
    "inverse_time": lambda: schedules.InverseTimeDecay(0.05, 2, 0.7),
    "piecewise": lambda: schedules.PiecewiseConstantDecay([1, 3], [0.05, 0.01, 0.03]),
    "polynomial": lambda: schedules.PolynomialDecay(0.05, 4, 0.01, power=2.0),
    "polynomial_cycle": lambda: schedules.PolynomialDecay(0.05, 2, 0.01, power=0.5, cycle=True),
    "cosine": lambda: schedules.CosineDecay(0.05, 4, alpha=0.2),
    "cosine_warmup": lambda: schedules.CosineDecay(0.01, 2, alpha=0.2, warmup_target=0.05, warmup_steps=2),
    "cosine_restarts": lambda: schedules.CosineDecayRestarts(0.05, 1.5, t_mul=2.0, m_mul=0.7, alpha=0.1),
}
for name, make in SCHEDULES.items():
    add(f"schedule_{name}", lambda make=make: trained_by(optimizers.SGD(make())))
