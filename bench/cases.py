"""The models that are timed, on what, and for how long."""

from dataclasses import dataclass, replace

WARMUP = 12


@dataclass(frozen=True)
class Case:
    model: str
    batch_size: int
    weights: int  # Checked against each library's own count, so that a slip in a definition cannot pass as speed.
    steps: int
    warmup: int = WARMUP
    slow: bool = False  # A step takes a large part of a second, or more.
    data: str = "mnist"  # Or fashion-mnist, or an .npz that peers/write_cases.py makes.
    # What differs from training in f32 on all cores: bf16, predict, one-thread, or lean, which is for the least memory.
    variant: str = ""

    @property
    def name(self) -> str:
        return f"{self.model} {self.variant}".strip()

    @property
    def has_pixels(self) -> bool:
        return self.data.endswith("mnist") or self.data.startswith("gratings")

    def hurried(self) -> "Case":
        """For kernels that take the same time at any step: a slow case is timed from its third."""
        return replace(self, warmup=min(self.warmup, 2)) if self.slow else self


REFERENCE_MODELS = ("mlp", "wide-conv", "big-mlp", "convnet", "nonneg")

CASES = {
    case.model: case
    for case in (
        Case("mlp", batch_size=1024, weights=407_050, steps=150),
        Case("wide-conv", batch_size=1024, weights=102_768_650, steps=3, slow=True),
        Case("big-mlp", batch_size=128, weights=20_037_642, steps=20),
        Case("convnet", batch_size=200, weights=38_375_818, steps=3, slow=True),
        Case("nonneg", batch_size=32, weights=18_089, steps=3000),
        Case("tanh-mlp", batch_size=128, weights=20_037_642, steps=20),
        Case("small-conv", batch_size=128, weights=34_826, steps=100),
        Case("resnet-20", batch_size=128, weights=274_042, steps=7, slow=True, data="gratings-32.npz"),
        Case("transformer", batch_size=32, weights=3_630_090, steps=7, slow=True, data="tokens.npz"),
        Case("lstm", batch_size=64, weights=331_274, steps=20, data="waves.npz"),
        Case("pooled-conv", batch_size=64, weights=403_946, steps=15, data="gratings-32.npz"),
        Case("strided-conv", batch_size=64, weights=187_570, steps=20, data="gratings-64.npz"),
    )
}

ONE_ROW = replace(CASES["nonneg"], variant="predict", batch_size=1, warmup=500, steps=5100)

# How many steps a model trains before its accuracy is measured: by default, and in its whole reference training.
TRAINING_STEPS = {"mlp": (295, 295), "wide-conv": (40, 295), "big-mlp": (469, 2345), "convnet": (50, 1500)}
