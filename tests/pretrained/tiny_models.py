"""The files of tiny published models with random weights, by name."""

import json
import struct

import numpy as np

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "good", "bad", "film", "a", "very", "it", "was", "##s", "!", '"']
WIDTH = 8


def safetensors(arrays):
    header, data = {}, b""
    for name, array in arrays.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": f"F{8 * array.itemsize}", "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


class Weights(dict):
    def __init__(self):
        self.generator = np.random.default_rng(0)

    def add(self, name, *shape, bias=None):
        self[f"{name}.weight"] = self.generator.normal(len(shape) == 1, 0.3, shape).astype("float32")
        if bias:
            self[f"{name}.bias"] = self.generator.normal(0, 0.1, bias).astype("float16")


def files_of(config, weights, **others):
    texts = {"config.json": config} | {f"{name}.json": value for name, value in others.items()}
    return {name: json.dumps(value).encode() for name, value in texts.items()} | {
        "model.safetensors": safetensors(weights)
    }


def word_piece():
    model = {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    }
    return {
        "added_tokens": [{"id": 3, "content": "[SEP]"}],
        "normalizer": {"type": "BertNormalizer"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": model | {"vocab": {word: number for number, word in enumerate(WORDS)}},
    }


def byte_pairs():
    visible = [byte for byte in range(256) if 32 < byte < 127 or (byte > 160 and byte != 173)]
    tokens = [*map(chr, visible), *map(chr, range(256, 512 - len(visible))), "Ġa", "it", "Ġit", "<|endoftext|>"]
    model = {
        "type": "BPE",
        "vocab": {token: i for i, token in enumerate(tokens)},
        "merges": ["Ġ a", "i t", ["Ġ", "it"]],
    }
    return {"pre_tokenizer": {"type": "ByteLevel"}, "model": model}


def bert(change=lambda weights: None):
    weights = Weights()
    for name, rows in {"word": len(WORDS), "position": 20, "token_type": 2}.items():
        weights.add(f"bert.embeddings.{name}_embeddings", rows, WIDTH)
    weights.add("bert.embeddings.LayerNorm", WIDTH, bias=WIDTH)
    for name in ("attention.output", "output"):
        weights.add(f"bert.encoder.layer.0.{name}.LayerNorm", WIDTH, bias=WIDTH)
    for name in ("self.query", "self.key", "self.value", "output.dense"):
        weights.add(f"bert.encoder.layer.0.attention.{name}", WIDTH, WIDTH, bias=WIDTH)
    weights.add("bert.encoder.layer.0.intermediate.dense", 12, WIDTH, bias=12)
    weights.add("bert.encoder.layer.0.output.dense", WIDTH, 12, bias=WIDTH)
    change(weights)
    config = {"model_type": "bert", "vocab_size": len(WORDS), "hidden_size": WIDTH, "intermediate_size": 12}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 20}
    return files_of(config, weights, tokenizer=word_piece())


def gpt2():
    weights = Weights()
    weights.add("wte", 260, WIDTH)
    weights.add("wpe", 24, WIDTH)
    for name in ("h.0.ln_1", "h.0.ln_2", "ln_f"):
        weights.add(name, WIDTH, bias=WIDTH)
    for name, (rows, units) in {
        "attn.c_attn": (1, 3),
        "attn.c_proj": (1, 1),
        "mlp.c_fc": (1, 4),
        "mlp.c_proj": (4, 1),
    }.items():
        weights.add(f"h.0.{name}", rows * WIDTH, units * WIDTH, bias=units * WIDTH)
    config = {"model_type": "gpt2", "vocab_size": 260, "n_embd": WIDTH, "n_layer": 1, "n_head": 2, "n_positions": 24}
    return files_of(config | {"eos_token_id": 259}, weights, tokenizer=byte_pairs())


def resnet():
    weights, block = Weights(), "encoder.stages.0.layers.0.layer"
    for name, (channels, size) in {"embedder.embedder": (3, 7), f"{block}.0": (4, 3), f"{block}.1": (4, 3)}.items():
        weights.add(f"resnet.{name}.convolution", 4, channels, size, size)
        weights.add(f"resnet.{name}.normalization", 4, bias=4)
        weights[f"resnet.{name}.normalization.running_mean"] = np.zeros(4, "float32")
        weights[f"resnet.{name}.normalization.running_var"] = np.ones(4, "float64")
    config = {"model_type": "resnet", "embedding_size": 4, "depths": [1], "hidden_sizes": [4], "layer_type": "basic"}
    return files_of(
        config, weights, preprocessor_config={"size": 16, "image_mean": [0.4, 0.5, 0.6], "image_std": [0.2] * 3}
    )
