"""The rows of the benchmark: what is compared with what, and the ratio that Kerata aims for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from cases import CASES, ONE_ROW, REFERENCE_MODELS, TRAINING_STEPS, Case
from contenders import PEERS

# In the order of the table.
GROUPS = {
    "f32": "f32",
    "bf16": "bf16",
    "accuracy": "test accuracy in bf16",
    "fashion": "Fashion-MNIST",
    "other": "f32",
    "convnets": "f32",
    "predict": "one row",
    "memory": "peak memory",
    "threads": "all threads",
}

Entrant = tuple[str, Case]  # A contender, and what it runs.


@dataclass(frozen=True)
class Row:
    group: str
    case: Case  # What Kerata runs.
    rivals: list[Entrant]  # The best of these counts.
    target: float | None  # The least speed-up; for memory, the largest share; for accuracy, the most points apart.
    figure: str = "step_ms"

    @property
    def label(self) -> str:
        method = {"predictor_ms": " by `Predictor`", "model_ms": " by `Model::predict`"}.get(self.figure, "")
        return f"`{self.case.model}`, {GROUPS[self.group]}{method}"


def peers_on(*cases: Case) -> list[Entrant]:
    return [(peer, case) for case in cases for peer in PEERS]


def rows_of(case: Case) -> Iterator[Row]:
    if case.model == "nonneg":
        yield Row("f32", case, peers_on(case), 3)
        yield Row("predict", ONE_ROW, peers_on(ONE_ROW), 10, "predictor_ms")
        yield Row("predict", ONE_ROW, peers_on(ONE_ROW), None, "model_ms")
    elif case.model in REFERENCE_MODELS:
        bf16 = replace(case, variant="bf16")
        yield Row("f32", case, peers_on(case), 2)
        yield Row("fashion", replace(case, data="fashion-mnist"), peers_on(case), 1.5)
        yield Row("bf16", bf16, peers_on(case, bf16), 1.5)
        if case.model != "mlp":
            yield Row("threads", case, [("kerata", replace(case, variant="one-thread"))], 1.8)
            lean = replace(case, variant="lean", warmup=1, steps=1)
            yield Row("memory", case, peers_on(case, lean), 0.75, "peak_memory_bytes")
    elif case.model in ("pooled-conv", "strided-conv"):
        yield Row("convnets", case, [("jax", case)], 2)
    else:
        yield Row("other", case, peers_on(case), 1.3)


def all_rows(full_training: bool) -> list[Row]:
    """In the order of measuring: model by model, so that what is compared is timed back to back, and accuracy last."""
    rows = [row for case in CASES.values() for row in rows_of(case)]
    for model, steps in TRAINING_STEPS.items():
        trained = replace(CASES[model], warmup=1, steps=steps[full_training] - 1)
        rows.append(Row("accuracy", replace(trained, variant="bf16"), [("kerata", trained)], 0.3, "accuracy"))
    return rows


def judge(row: Row, ours: float, theirs: float) -> tuple[float, bool | None]:
    """Returns the figure that the target is about, and whether it is met."""
    if row.target is None:
        return theirs / ours, None
    if row.group == "accuracy":
        points = round(100 * (ours - theirs), 4)
        return points, abs(points) <= row.target
    if row.group == "memory":
        return ours / theirs, ours / theirs <= row.target
    return theirs / ours, theirs / ours >= row.target
