"""The models that are timed, and for how long."""

from dataclasses import dataclass, replace

WARMUP = 12


@dataclass(frozen=True)
class Case:
    model: str
    batch_size: int
    weights: int  # Checked against each library's own count, so that a slip in a definition cannot pass as speed.
    steps: int
    warmup: int = WARMUP
    slow: bool = False  # A step takes seconds.

    def for_peer(self) -> "Case":
        """A dense kernel takes the same time at any step, so on a slow case a peer is timed from its third."""
        return replace(self, warmup=2) if self.slow else self


CASES = {
    case.model: case
    for case in (
        Case("mlp", batch_size=1024, weights=407_050, steps=150),
        Case("wide-conv", batch_size=1024, weights=102_768_650, steps=3, slow=True),
        Case("big-mlp", batch_size=128, weights=20_037_642, steps=20),
        Case("convnet", batch_size=200, weights=38_375_818, steps=3, slow=True),
        Case("nonneg", batch_size=32, weights=18_089, steps=3000),
    )
}
