"""Times a reference model's training step in PyTorch, with Keras's initializers, optimizer constants and metrics."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from task import Stopwatch, Task


def dense(*widths: int, dropout: float = 0) -> list[Any]:
    """Linear layers of these widths, with a ReLU between each two."""
    stack = [nn.Linear(widths[0], widths[1])]
    for inputs, outputs in pairwise(widths[1:]):
        stack += [nn.ReLU(inplace=True), *([nn.Dropout(dropout)] if dropout else []), nn.Linear(inputs, outputs)]
    return stack


def convolution(inputs: int, padding: int = 0) -> list[Any]:
    return [nn.Conv2d(inputs, 256, 3, padding=padding), nn.ReLU(inplace=True)]


def make_layers(model: str) -> tuple[list[Any], list[Any]]:
    """Returns the layers before and after the flattening."""
    match model:
        case "mlp":
            return [], dense(784, 512, 10)
        case "wide-conv":
            return convolution(1, padding=1), dense(28 * 28 * 256, 512, 10)
        case "big-mlp":
            return [], dense(784, 4096, 4096, 10, dropout=0.2)
        case "convnet":
            return convolution(1) + convolution(256), dense(24 * 24 * 256, 256, 128, 10)
        case "nonneg":
            return [], [nn.Linear(57, 57), *dense(57, 60, 100, 50, 3)]
    raise ValueError(f"unknown model: {model}")


def make_optimizer(task: Task, weights: list[Any]) -> Any:
    kernel = task.settings["optimizer"]  # fused, foreach, plain or compiled
    options = {kernel: True} if kernel in ("fused", "foreach") else {}
    if task.model == "big-mlp":
        return torch.optim.RMSprop(weights, lr=1e-3, alpha=0.9, eps=1e-7, **options)
    return torch.optim.Adam(weights, lr=1e-3, eps=1e-7, **options)


def batches(task: Task) -> Iterator[tuple[Any, Any]]:
    """Gathers shuffled batches by index, which is much faster than a DataLoader."""
    x, y = map(torch.from_numpy, task.load())
    y = y if y.is_floating_point() else y.long()
    while True:
        for rows in torch.randperm(len(x)).split(task.batch_size):
            yield x.index_select(0, rows), y.index_select(0, rows)


def main() -> None:
    task = Task.from_command_line()
    features, head = (nn.Sequential(*stack) for stack in make_layers(task.model))
    weights = [*features.parameters(), *head.parameters()]
    for weight in weights:
        (nn.init.xavier_uniform_ if weight.dim() > 1 else nn.init.zeros_)(weight)
    channels_last = task.settings.get("channels_last", False)
    if channels_last:
        features.to(memory_format=torch.channels_last)
    kernels = [weight for weight in weights if weight.dim() > 1]
    non_negative = kernels[1:4] if task.model == "nonneg" else []
    optimizer = make_optimizer(task, weights)

    def loss_and_hits(x: Any, y: Any) -> tuple[Any, Any]:
        if task.model == "nonneg":
            return nn.functional.mse_loss(head(x), y), None
        x = x / 255
        if len(features) and channels_last:
            x = features(x.unsqueeze(3).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)  # So that flattening copies nothing.
        elif len(features):
            x = features(x.unsqueeze(1))
        logits = head(x.flatten(1))
        return nn.functional.cross_entropy(logits, y), (logits.argmax(1) == y).sum()

    def update() -> None:
        optimizer.step()
        with torch.no_grad():
            for kernel in non_negative:
                kernel.clamp_(min=0)

    forward = torch.compile(loss_and_hits) if task.settings["compile"] else loss_and_hits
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
    stopwatch.report(f"PyTorch {torch.__version__}", sum(weight.numel() for weight in weights), loss.item())


if __name__ == "__main__":
    main()
