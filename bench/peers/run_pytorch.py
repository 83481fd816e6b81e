"""Times a model's training step or prediction in PyTorch, with Keras's optimizer constants and metrics."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from pytorch_models import count_weights, make_model
from task import Stopwatch, Task, time_predictions

VERSION = f"PyTorch {torch.__version__}"


def make_optimizer(task: Task, weights: list[Any]) -> Any:
    kernel = task.settings["optimizer"]  # fused, foreach, plain or compiled
    options = {kernel: True} if kernel in ("fused", "foreach") else {}
    if task.model in ("big-mlp", "tanh-mlp"):
        return torch.optim.RMSprop(weights, lr=1e-3, alpha=0.9, eps=1e-7, **options)
    return torch.optim.Adam(weights, lr=1e-3, eps=1e-7, **options)


def batches(task: Task) -> Iterator[tuple[Any, Any]]:
    """Gathers shuffled batches by index, which is much faster than a DataLoader."""
    x, y = map(torch.from_numpy, task.load())
    y = y if y.is_floating_point() else y.long()
    while True:
        for rows in torch.randperm(len(x)).split(task.batch_size):
            yield x.index_select(0, rows), y.index_select(0, rows)


def train(task: Task) -> None:
    model = make_model(task.model, task.settings.get("channels_last", False))
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    non_negative = [weight for weight in weights if weight.dim() > 1][1:4] if task.model == "nonneg" else []
    optimizer = make_optimizer(task, weights)

    def loss_and_hits(x: Any, y: Any) -> tuple[Any, Any]:
        if task.model == "nonneg":
            return nn.functional.mse_loss(model(x), y), None
        logits = model(x / 255 if x.dtype == torch.uint8 else x)
        return nn.functional.cross_entropy(logits, y), (logits.argmax(1) == y).sum()

    def update() -> None:
        optimizer.step()
        with torch.no_grad():
            for kernel in non_negative:
                kernel.clamp_(min=0)

    objective = torch.autocast("cpu", torch.bfloat16)(loss_and_hits) if task.precision == "bf16" else loss_and_hits
    forward = torch.compile(objective) if task.settings["compile"] else objective
    apply_gradients = torch.compile(update) if task.settings["optimizer"] == "compiled" else update

    stopwatch = Stopwatch(task)
    for x, y in batches(task):
        optimizer.zero_grad()
        loss, _ = forward(x, y)
        loss.backward()
        apply_gradients()
        stopwatch.lap()
        if stopwatch.done():
            break
    stopwatch.report(VERSION, count_weights(model), loss.item())


def predict(task: Task) -> None:
    model = make_model(task.model).eval()
    with torch.inference_mode():
        function = model.forward
        if task.settings["compile"] == "script":
            function = torch.jit.freeze(torch.jit.script(model)).forward
        elif task.settings["compile"]:
            function = torch.compile(model, options={"freezing": True, "cpp_wrapper": True})
        time_predictions(task, function, torch.tensor).report(VERSION, count_weights(model))


if __name__ == "__main__":
    given = Task.from_command_line()
    (predict if given.predict else train)(given)
