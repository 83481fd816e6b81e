"""The models that are timed, and the speed-up over the fastest peer that Kerata aims for on each."""

from dataclasses import dataclass, replace

GEOMETRIC_MEAN_TARGET = 2.75
THREADS_TARGET = 1.7  # Two against one, on a step that takes over LONG_STEP_MS.
LONG_STEP_MS = 20
ACCURACY_TARGET = 0.3  # The most points between bf16 and f32.
PYTHON_TARGET, SHORT_STEP_PYTHON_TARGET = 0.9, 0.75  # The share of its speed in C++ that a model keeps in Keras.
SHORT_STEP_MS = 2
SERVING_TARGET = 1.3  # In the geometric mean.


@dataclass(frozen=True)
class Case:
    model: str
    batch_size: int
    weights: int  # Checked against each contender's own count, so that a slip in a definition cannot pass as speed.
    warmup: int  # The steps after which the share of zeros, which Kerata skips, has settled.
    target: float | None = 1.5
    memory_target: float | None = 0.75  # The largest share of the leanest peer's peak.
    variant: str = "f32"  # Or another of VARIANTS, or lean, for a peer's least memory.

    @property
    def name(self) -> str:
        if self.variant in ("serve", "int8"):
            return f"{self.model} {self.variant} {self.batch_size}"
        return self.model if self.variant == "f32" else f"{self.model} {self.variant}"


EVERYDAY = (
    Case("autoencoder", batch_size=128, weights=28_353, warmup=100),
    Case("bilstm-text", batch_size=32, weights=2_757_890, warmup=20),
    Case("conv1d-text", batch_size=32, weights=2_806_402, warmup=100),
    Case("gpt-small", batch_size=8, weights=7_263_552, warmup=12),
    Case("gru-forecast", batch_size=256, weights=4_641, warmup=100),
    Case("mobilenet-v2", batch_size=32, weights=2_270_794, warmup=20),
    Case("recommender", batch_size=256, weights=12_865_793, warmup=500),
    Case("resnet-50", batch_size=32, weights=23_608_202, warmup=12),
    Case("tabular", batch_size=256, weights=53_570, warmup=500),
    Case("u-net", batch_size=16, weights=482_067, warmup=40),
    Case("xception-small", batch_size=32, weights=186_602, warmup=20),
)
LONG_SEQUENCE = Case("gpt-2048", batch_size=1, weights=7_263_552, warmup=4, memory_target=1)
REFERENCE = (
    Case("mlp", batch_size=1024, weights=407_050, warmup=60, target=2.25, memory_target=None),
    Case("big-mlp", batch_size=128, weights=20_037_642, warmup=20, target=2.25, memory_target=None),
    Case("nonneg", batch_size=32, weights=18_089, warmup=2000, target=3, memory_target=None),
    Case("convnet", batch_size=200, weights=38_375_818, warmup=12, target=2.25, memory_target=None),
    Case("wide-conv", batch_size=1024, weights=102_768_650, warmup=12, target=2.25, memory_target=None),
)
CASES = {case.model: case for case in (*EVERYDAY, LONG_SEQUENCE, *REFERENCE)}

# The models that train on MNIST, and their steps before an accuracy is measured: by default, and in a whole training.
MNIST_STEPS = {"mlp": (295, 295), "big-mlp": (469, 2345), "convnet": (50, 1500), "wide-conv": (40, 295)}

# For Keras on Kerata, where a step takes under 10 ms: about as many as `fit` in C++ puts in one call.
STEPS_PER_EXECUTION = {"gru-forecast": 10, "recommender": 16, "tabular": 50}

SERVED = [case for case in EVERYDAY if case.model not in ("tabular", "recommender")]


def served(cases: list[Case], variant: str) -> list[Case]:
    """One row on one thread, and 32 on all."""
    return [Case(case.model, rows, case.weights, 3, 1, None, variant) for rows in (1, 32) for case in cases]


VARIANTS = {
    "f32": list(CASES.values()),
    "python": [replace(case, variant="python", target=None, memory_target=None) for case in EVERYDAY],
    "predict": [replace(CASES["nonneg"], variant="predict", batch_size=1, target=10)],
    "serve": served(SERVED, "serve"),
    "int8": served([CASES["gpt-small"], CASES["resnet-50"]], "int8"),
    "bf16": [replace(case, variant="bf16", target=None, memory_target=None) for case in CASES.values()],
    "accuracy": [replace(CASES[model], variant="accuracy") for model in MNIST_STEPS],
}
