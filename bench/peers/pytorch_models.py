"""Every model of the benchmark, in PyTorch, with Keras's initializers. keras_models.py has the same ones."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from task import VOCABULARY

relu = partial(nn.ReLU, inplace=True)


class Apply(nn.Module):  # type: ignore[misc]
    """Makes a layer of a function, which gets the input and then `parts`."""

    def __init__(self, function: Callable[..., Any], *parts: Any) -> None:
        super().__init__()
        self.function = function
        self.parts = nn.ModuleList(parts)

    def forward(self, x: Any) -> Any:
        return self.function(x, *self.parts)


def dense(*widths: int, activation: Callable[[], Any] = relu, dropout: float = 0) -> list[Any]:
    """Linear layers of these widths, with an activation between each two."""
    stack = [nn.Linear(widths[0], widths[1])]
    for inputs, outputs in pairwise(widths[1:]):
        stack += [activation(), *([nn.Dropout(dropout)] if dropout else []), nn.Linear(inputs, outputs)]
    return stack


def normalized_conv(inputs: int, filters: int, size: int = 3, stride: int = 1) -> list[Any]:
    return [nn.Conv2d(inputs, filters, size, stride, size // 2, bias=False), nn.BatchNorm2d(filters, 1e-3, 0.01)]


def conv_block(inputs: int, filters: int, size: int = 3, stride: int = 1) -> list[Any]:
    return [*normalized_conv(inputs, filters, size, stride), relu()]


def residual_block(inputs: int, filters: int) -> Any:
    stride = filters // inputs
    change = nn.Sequential(*conv_block(inputs, filters, stride=stride), *normalized_conv(filters, filters))
    shortcut = nn.Sequential(*(normalized_conv(inputs, filters, 1, stride) if stride > 1 else []))
    return Apply(lambda x, first, second: first(x).add_(second(x)).relu_(), change, shortcut)


def convolutional_layers(name: str) -> tuple[list[Any], list[Any]]:
    """Returns the layers before and after the flattening."""
    match name:
        case "wide-conv":
            return [nn.Conv2d(1, 256, 3, padding=1), relu()], dense(28 * 28 * 256, 512, 10)
        case "convnet":
            return [nn.Conv2d(1, 256, 3), relu(), nn.Conv2d(256, 256, 3), relu()], dense(24 * 24 * 256, 256, 128, 10)
        case "small-conv":
            first, second = ([nn.Conv2d(*widths, 3), relu(), nn.MaxPool2d(2)] for widths in ((1, 32), (32, 64)))
            return first + second, dense(5 * 5 * 64, 10)
        case "resnet-20":
            blocks = [residual_block(*widths) for widths in pairwise((16, 16, 16, 16, 32, 32, 32, 64, 64, 64))]
            return [*conv_block(3, 16), *blocks, nn.AdaptiveAvgPool2d(1)], dense(64, 10)
        case "pooled-conv":
            first, second = ([*conv_block(a, b), *conv_block(b, b), nn.MaxPool2d(2)] for a, b in ((3, 32), (32, 64)))
            return first + second + conv_block(64, 128, stride=2), dense(4 * 4 * 128, 128, 10)
        case "strided-conv":
            stem = [*conv_block(3, 24, 5, 2), nn.MaxPool2d(3, 2)]
            body = conv_block(24, 48) + conv_block(48, 96, stride=2) + conv_block(96, 96) + conv_block(96, 192, 1)
            return [*stem, *body, nn.AvgPool2d(2)], dense(4 * 4 * 192, 10)
    raise ValueError(f"unknown model: {name}")


def convolutional_model(name: str, channels_last: bool) -> Any:
    def from_images(x: Any) -> Any:
        x = (x if x.dim() == 4 else x.unsqueeze(3)).permute(0, 3, 1, 2)
        return x if channels_last else x.contiguous()

    def flatten(x: Any) -> Any:
        return (x.permute(0, 2, 3, 1) if channels_last else x).flatten(1)  # Either way, this copies nothing.

    features, head = convolutional_layers(name)
    model = nn.Sequential(Apply(from_images), *features, Apply(flatten), *head)
    return model.to(memory_format=torch.channels_last) if channels_last else model


def untrained_model(name: str, channels_last: bool) -> Any:
    match name:
        case "mlp":
            return nn.Sequential(nn.Flatten(), *dense(784, 512, 10))
        case "big-mlp":
            return nn.Sequential(nn.Flatten(), *dense(784, 4096, 4096, 10, dropout=0.2))
        case "tanh-mlp":
            return nn.Sequential(nn.Flatten(), *dense(784, 4096, 4096, 10, activation=nn.Tanh))
        case "nonneg":
            return nn.Sequential(nn.Linear(57, 57), *dense(57, 60, 100, 50, 3))
        case "transformer":
            blocks = [nn.TransformerEncoderLayer(256, 4, 1024, dropout=0, batch_first=True) for _ in range(2)]
            return nn.Sequential(nn.Embedding(VOCABULARY, 256), *blocks, Apply(lambda x: x.mean(1)), nn.Linear(256, 10))
        case "lstm":
            recurrence = nn.LSTM(64, 256, batch_first=True)
            recurrence.bias_hh_l0.requires_grad_(False)  # Keras has one bias, not two.
            return nn.Sequential(Apply(lambda x, lstm: lstm(x)[1][0][0], recurrence), nn.Linear(256, 10))
    return convolutional_model(name, channels_last)


def make_model(name: str, channels_last: bool = False) -> Any:
    model = untrained_model(name, channels_last)
    for label, weight in model.named_parameters():
        if weight.dim() > 1:
            nn.init.xavier_uniform_(weight)
        elif "bias" in label:
            nn.init.zeros_(weight)
    return model


def count_weights(model: Any) -> int:
    """As Keras does, which includes the moving statistics."""
    trained = sum(weight.numel() for weight in model.parameters() if weight.requires_grad)
    return int(trained + sum(buffer.numel() for buffer in model.buffers() if buffer.is_floating_point()))
