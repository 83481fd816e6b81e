"""Every model of the benchmark, in plain PyTorch. keras_models.py has the same ones.

Where Keras pads a strided window on one side, these pad it on both: the work is the same, and it needs no copy.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from task import ITEMS, TOKENS, WORDS

relu = partial(nn.ReLU, inplace=True)
relu6 = partial(nn.ReLU6, inplace=True)
batch_norm = partial(nn.BatchNorm2d, eps=1e-3, momentum=0.01)
layer_norm = partial(nn.LayerNorm, eps=1e-3)


class Apply(nn.Module):  # type: ignore[misc]
    """Makes a layer of a function, which gets the input and then `parts`. A list among those is run in order."""

    def __init__(self, function: Callable[..., Any], *parts: Any) -> None:
        super().__init__()
        self.function = function
        self.parts = nn.ModuleList(nn.Sequential(*part) if isinstance(part, list) else part for part in parts)

    def forward(self, x: Any) -> Any:
        return self.function(x, *self.parts)


class Images(Apply):
    """Puts a batch of images in the order of axes that convolutions take. With channels last, this copies nothing."""

    def __init__(self) -> None:
        super().__init__(lambda x: x.permute(0, 3, 1, 2).contiguous(memory_format=self.layout))
        self.layout = torch.channels_last


def flatten() -> Any:
    """Copies nothing in either layout."""
    return Apply(lambda x: (x if x.is_contiguous() else x.permute(0, 2, 3, 1)).flatten(1))


def residual(change: list[Any], shortcut: list[Any] | None = None) -> Any:
    return Apply(lambda x, first, second: first(x) + second(x), change, shortcut or [])


def dense(*widths: int, dropout: float = 0) -> list[Any]:
    """Linear layers of these widths, with a ReLU between each two."""
    stack = [nn.Linear(widths[0], widths[1])]
    for inputs, outputs in pairwise(widths[1:]):
        stack += [relu(), *([nn.Dropout(dropout)] if dropout else []), nn.Linear(inputs, outputs)]
    return stack


def conv(inputs: int, filters: int, size: int = 3, stride: int = 1, **options: Any) -> Any:
    return nn.Conv2d(inputs, filters, size, stride, size // 2, **options)


def normalized_conv(inputs: int, filters: int, size: int, stride: int = 1, **options: Any) -> list[Any]:
    return [conv(inputs, filters, size, stride, **options), batch_norm(filters)]


def classifier(channels: int) -> list[Any]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 10)]


def autoencoder() -> list[Any]:
    stack = [Images()]
    for inputs in (1, 32):
        stack += [conv(inputs, 32), relu(), nn.MaxPool2d(2)]
    for _ in range(2):
        stack += [nn.ConvTranspose2d(32, 32, 3, 2, padding=1, output_padding=1), relu()]
    return [*stack, conv(32, 1), Apply(lambda x: x.permute(0, 2, 3, 1))]


def bilstm_text() -> list[Any]:
    """With time as the first axis, which is how oneDNN's LSTM takes it."""
    lstm = nn.LSTM(128, 64, num_layers=2, bidirectional=True)
    for name, weight in lstm.named_parameters():
        weight.requires_grad_(not name.startswith("bias_hh"))  # Keras has one bias, not two.
    last_states = Apply(lambda x, lstm: torch.cat(lstm(x)[1][0][-2:].unbind(), 1), lstm)
    return [Apply(torch.t), nn.Embedding(WORDS, 128), last_states, nn.Linear(128, 2)]


def conv1d_text() -> list[Any]:
    """As images of one row, because Conv1d cannot keep the channels last."""
    stack = [nn.Embedding(WORDS, 128), nn.Dropout(0.5, inplace=True), Apply(lambda x: x.unsqueeze(1)), Images()]
    for _ in range(2):
        stack += [nn.Conv2d(128, 128, (1, 7), (1, 3)), relu()]
    return [*stack, nn.AdaptiveMaxPool2d(1), nn.Flatten(), *dense(128, 128, 2)]


def gpt() -> list[Any]:
    def attend(x: Any) -> Any:
        query, key, value = (part.transpose(1, 2) for part in x.unflatten(2, (3, 4, 64)).unbind(2))
        return nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True).transpose(1, 2).flatten(2)

    stack = [nn.Embedding(TOKENS, 256)]
    for _ in range(4):
        stack.append(residual([layer_norm(256), nn.Linear(256, 3 * 256), Apply(attend), nn.Linear(256, 256)]))
        stack.append(residual([layer_norm(256), nn.Linear(256, 1024), nn.GELU(), nn.Linear(1024, 256)]))
    return [*stack, layer_norm(256), nn.Linear(256, TOKENS)]


def gru_forecast() -> list[Any]:
    return [Apply(lambda x, gru: gru(x)[1][0], nn.GRU(14, 32, batch_first=True)), nn.Linear(32, 1)]


def mobilenet_v2() -> list[Any]:
    unbiased = partial(normalized_conv, bias=False)
    stack, inputs = [Images(), *unbiased(3, 32, 3, 2), relu6()], 32
    stages = ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
    for filters, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = inputs if filters == 16 else 6 * inputs
            block = [*unbiased(inputs, wide, 1), relu6()] if wide > inputs else []
            block += [*unbiased(wide, wide, 3, stride, groups=wide), relu6(), *unbiased(wide, filters, 1)]
            stack += [residual(block)] if inputs == filters else block
            inputs = filters
    return [*stack, *unbiased(320, 1280, 1), relu6(), *classifier(1280)]


def recommender() -> list[Any]:
    """The table's gradient is dense: SparseAdam is another optimizer, which leaves absent rows as they are."""
    return [nn.Embedding(ITEMS, 64), nn.Flatten(), *dense(8 * 64, 128, 1)]


def resnet_50() -> list[Any]:
    """As in Keras, a block takes its stride in its first convolution, which is less work than in its second."""
    stack, inputs = [Images(), *normalized_conv(3, 64, 7, 2), relu(), nn.MaxPool2d(3, 2, 1)], 64
    for narrow, blocks, first_stride in ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)):
        for stride in [first_stride] + [1] * (blocks - 1):
            filters = 4 * narrow
            change = [*normalized_conv(inputs, narrow, 1, stride), relu(), *normalized_conv(narrow, narrow, 3), relu()]
            change += normalized_conv(narrow, filters, 1)
            shortcut = normalized_conv(inputs, filters, 1, stride) if inputs != filters else []
            stack.append(Apply(lambda x, first, second: first(x).add_(second(x)).relu_(), change, shortcut))
            inputs = filters
    return [*stack, *classifier(2048)]


def tabular() -> list[Any]:
    stack = []
    for inputs, units in pairwise((40, 256, 128, 64)):
        stack += [nn.Linear(inputs, units), relu(), nn.BatchNorm1d(units, 1e-3, 0.01), nn.Dropout(0.3, inplace=True)]
    return [*stack, nn.Linear(64, 2)]


def u_net() -> list[Any]:
    def convolved(inputs: int, filters: int) -> list[Any]:
        return [conv(inputs, filters), relu(), conv(filters, filters), relu()]

    def level(inputs: int, filters: int) -> list[Any]:
        if filters == 128:
            return convolved(inputs, filters)
        coarse = [nn.MaxPool2d(2), *level(filters, 2 * filters), nn.ConvTranspose2d(2 * filters, filters, 2, 2)]
        joined = Apply(lambda x, coarse: torch.cat([coarse(x), x], 1), coarse)
        return [*convolved(inputs, filters), joined, *convolved(2 * filters, filters)]

    return [Images(), *level(3, 16), conv(16, 3, 1)]


def xception_small() -> list[Any]:
    def separable(inputs: int, filters: int) -> list[Any]:
        return [conv(inputs, inputs, groups=inputs, bias=False), *normalized_conv(inputs, filters, 1)]

    stack = [Images(), *normalized_conv(3, 32, 3, 2), relu()]
    for inputs, filters in pairwise((32, 64, 128, 256)):
        change = [nn.ReLU()] if inputs > 32 else []  # The first block's input is rectified already.
        change += [*separable(inputs, filters), relu(), *separable(filters, filters), nn.MaxPool2d(3, 2, 1)]
        stack.append(residual(change, [conv(inputs, filters, 1, 2)]))
    return [*stack, *classifier(256)]


def convnet() -> list[Any]:
    features = [Images(), nn.Conv2d(1, 256, 3), relu(), nn.Conv2d(256, 256, 3), relu()]
    return [*features, flatten(), *dense(24 * 24 * 256, 256, 128, 10)]


MODELS: dict[str, Callable[[], list[Any]]] = {
    "autoencoder": autoencoder,
    "bilstm-text": bilstm_text,
    "conv1d-text": conv1d_text,
    "gpt-small": gpt,
    "gru-forecast": gru_forecast,
    "mobilenet-v2": mobilenet_v2,
    "recommender": recommender,
    "resnet-50": resnet_50,
    "tabular": tabular,
    "u-net": u_net,
    "xception-small": xception_small,
    "gpt-2048": gpt,
    "mlp": lambda: [nn.Flatten(), *dense(784, 512, 10)],
    "big-mlp": lambda: dense(784, 4096, 4096, 10, dropout=0.2),
    "nonneg": lambda: [nn.Linear(57, 57), *dense(57, 60, 100, 50, 3)],
    "convnet": convnet,
    "wide-conv": lambda: [Images(), conv(1, 256), relu(), flatten(), *dense(28 * 28 * 256, 512, 10)],
}


def make_model(name: str, channels_last: bool = True) -> Any:
    model = nn.Sequential(*MODELS[name]())
    for label, weight in model.named_parameters():
        if weight.dim() > 1:
            nn.init.xavier_uniform_(weight)
        elif "bias" in label:
            nn.init.zeros_(weight)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    for layer in model:
        if isinstance(layer, Images):
            layer.layout = layout
    return model.to(memory_format=layout)


def count_weights(model: Any) -> int:
    """As Keras does, which includes the moving statistics."""
    trained = sum(weight.numel() for weight in model.parameters() if weight.requires_grad)
    return int(trained + sum(buffer.numel() for buffer in model.buffers() if buffer.is_floating_point()))
