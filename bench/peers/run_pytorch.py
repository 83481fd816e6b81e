"""Trains a model or predicts with it in plain PyTorch, with Keras's losses, metrics and optimizer constants."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from pytorch_models import count_weights, make_model
from task import PREDICTED_ROWS, Rounds, Task, predict_rows

VERSION = f"PyTorch {torch.__version__}"


def make_optimizer(task: Task, weights: list[Any]) -> Any:
    kernel = task.settings.get("optimizer", "fused")  # Or foreach, plain or compiled.
    options = {kernel: True} if kernel in ("fused", "foreach") else {}
    if task.model == "big-mlp":  # RMSprop has no fused kernel.
        return torch.optim.RMSprop(weights, lr=1e-3, alpha=0.9, eps=1e-7, foreach=kernel == "foreach")
    return torch.optim.Adam(weights, lr=1e-3, eps=1e-7, **options)


def batches(task: Task) -> Iterator[tuple[Any, Any]]:
    """Gathers shuffled batches by index, which is much faster than a DataLoader."""
    x, y = map(torch.from_numpy, task.load())
    y = y.argmax(1) if task.model == "big-mlp" else y  # One-hot labels are for Keras.
    while True:
        for rows in torch.randperm(len(x)).split(task.batch_size):
            yield x.index_select(0, rows), y.index_select(0, rows)


def train(task: Task) -> None:
    model = make_model(task.model, task.settings.get("channels_last", True))
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    non_negative = [weight for weight in weights if weight.dim() > 1][1:4] if task.model == "nonneg" else []
    optimizer = make_optimizer(task, weights)

    def loss_and_hits(x: Any, y: Any) -> tuple[Any, Any]:
        is_mnist = x.dtype == torch.uint8
        output = model(x / 255 if is_mnist else x)
        if y.is_floating_point():
            return nn.functional.mse_loss(output, y), None
        # Images have their classes on the second axis, and sequences on the last.
        labels = y.long() if output.dim() == 4 else y.long().flatten()
        logits = output.flatten(0, 1) if output.dim() == 3 else output
        return nn.functional.cross_entropy(logits, labels), (logits.argmax(1) == labels).sum() if is_mnist else None

    def update() -> None:
        optimizer.step()
        with torch.no_grad():
            for kernel in non_negative:
                kernel.clamp_(min=0)

    objective = torch.autocast("cpu", torch.bfloat16)(loss_and_hits) if task.variant == "bf16" else loss_and_hits
    forward = torch.compile(objective) if task.settings.get("compile") else objective
    apply_gradients = torch.compile(update) if task.settings.get("optimizer") == "compiled" else update

    rounds = Rounds(VERSION, count_weights(model))
    for x, y in batches(task):
        optimizer.zero_grad()
        loss, _ = forward(x, y)
        loss.backward()
        apply_gradients()
        rounds.end_lap(loss.detach())


def predict(task: Task) -> None:
    model = make_model(task.model).eval()
    rounds = Rounds(VERSION, count_weights(model), PREDICTED_ROWS)
    with torch.inference_mode():
        function = model.forward
        if task.settings.get("compile") == "script":
            function = torch.jit.freeze(torch.jit.script(model)).forward
        elif task.settings.get("compile"):
            function = torch.compile(model, options={"freezing": True, "cpp_wrapper": True})
        predict_rows(task, rounds, function, torch.tensor)


if __name__ == "__main__":
    given = Task.from_command_line()
    torch.set_flush_denormal(True)  # As every other contender does. Threads that start later inherit it.
    torch.manual_seed(0)
    (predict if given.variant == "predict" else train)(given)
