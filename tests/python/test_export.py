"""A model that Python exports predicts the same from C++, and in ONNX Runtime."""

import json
import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
from agreement import set_weights
from keras import layers, ops

import keras_kerata

RUNNER = Path(os.environ["KERATA_TEST_BUILD"]) / "bin/serving_runner"
# ONNX Runtime reports its use, so it gets no network.
IN_ONNX_RUNTIME = """
import json, sys, numpy as np, onnx, onnxruntime
onnx.checker.check_model(sys.argv[1], full_check=True)
session = onnxruntime.InferenceSession(sys.argv[1])
np.savez(sys.argv[3], *session.run(None, dict(np.load(sys.argv[2]))))
model = onnx.load(sys.argv[1])
print(json.dumps({"ops": [node.op_type for node in model.graph.node], "opset": model.opset_import[0].version,
                  "outputs": [each.name for each in model.graph.output]}))
"""


def expect_served_alike(model, file, x):
    np.savez(file.parent / "data.npz", **{f"x{i}": leaf for i, leaf in enumerate(keras.tree.flatten(x))})
    report = subprocess.run([RUNNER, file, file.parent], capture_output=True, text=True)
    assert report.returncode == 0, report.stderr
    assert json.loads(report.stdout) == {"allocations": 0, "locks": 0}
    served = np.load(file.parent / "served.npz")
    for i, expected in enumerate(keras.tree.flatten(model.predict(x, verbose=0))):
        np.testing.assert_allclose(served[f"served{i}"], expected, atol=1e-4 * np.abs(expected).max())


def in_onnx_runtime(file, feeds):
    np.savez(file.parent / "feeds.npz", **feeds)
    isolated = ["unshare", "--user", "--map-root-user", "--net"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode != 0:
        pytest.skip("cannot make a network namespace")
    command = [
        *isolated,
        sys.executable,
        "-c",
        IN_ONNX_RUNTIME,
        file,
        file.parent / "feeds.npz",
        file.parent / "out.npz",
    ]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"})
    assert done.returncode == 0, done.stderr
    return list(np.load(file.parent / "out.npz").values()), json.loads(done.stdout)


class Tagger(keras.Model):
    def __init__(self):
        super().__init__()
        self.words, self.places = layers.Embedding(30, 8), layers.Embedding(40, 8)
        self.attention, self.norm, self.head = (
            layers.MultiHeadAttention(2, 4),
            layers.LayerNormalization(),
            layers.Dense(3, "gelu"),
        )

    def call(self, inputs):
        x = self.words(inputs["tokens"]) + self.places(ops.arange(ops.shape(inputs["tokens"])[1]))
        x = self.head(self.norm(x + self.attention(x, x, attention_mask=inputs["mask"][:, None, :])))
        return {"tags": ops.softmax(x), "mean": ops.mean(x, axis=1)}


def text(rows, length):
    tokens = np.random.default_rng(length).integers(0, 30, (rows, length), np.int32)
    return {"tokens": tokens, "mask": (tokens > 5) | (np.arange(length) == 0)}


TEXT = {
    "tokens": keras.InputSpec(shape=(None, None), dtype="int32"),
    "mask": keras.InputSpec(shape=(None, None), dtype="bool"),
}


def test_a_subclassed_model_is_served_at_any_length(tmp_path):
    model = Tagger()
    model(text(2, 5))
    keras_kerata.export(model, tmp_path / "tagger.kerata", TEXT)
    for rows, length in (1, 1), (3, 40):
        expect_served_alike(model, tmp_path / "tagger.kerata", text(rows, length))
    with pytest.raises(AssertionError, match="index 40 is out of range"):
        expect_served_alike(model, tmp_path / "tagger.kerata", text(1, 41))


def test_shapes_are_the_models_own_or_an_arrays_or_bare(tmp_path):
    model = keras.Sequential([keras.Input((None,), dtype="int32"), layers.Embedding(30, 4), layers.GRU(3)])
    x = text(3, 7)["tokens"]
    for shapes in None, x, (None, 7):
        keras_kerata.export(model, tmp_path / "model.kerata", shapes)
        expect_served_alike(model, tmp_path / "model.kerata", x)


def test_what_cannot_be_exported_is_refused_by_name(tmp_path):
    def refusal(layer):
        with pytest.raises(ValueError) as raised:
            keras.Sequential([keras.Input((None,)), layer]).export(tmp_path / "model.onnx", format="onnx")
        return str(raised.value)

    assert "no counterpart of the op cumulate" in refusal(layers.Lambda(lambda x: ops.cumprod(x, 1)))
    assert "cannot stay open" in refusal(layers.Lambda(lambda x: x * 2 if x.shape[1] > 9 else x, output_shape=(None,)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("opset", "own"), [(None, {"Attention", "Gelu"}), (18, set())])
def test_keras_exports_to_onnx(tmp_path, opset, own):
    model, x = Tagger(), text(3, 11)
    expected = keras.tree.flatten(model.predict(x, verbose=0))
    model.export(tmp_path / "model.onnx", format="onnx", input_signature=[TEXT], opset_version=opset, verbose=False)
    found, facts = in_onnx_runtime(tmp_path / "model.onnx", x)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert facts["outputs"] == ["mean", "tags"]
    assert facts["opset"] == (opset or 23)
    assert {"Attention", "Gelu", "LayerNormalization", "Softmax"} & set(facts["ops"]) == own | {
        "LayerNormalization",
        "Softmax",
    }


def test_onnx_runtime_refuses_the_indices_that_kerata_does(tmp_path):
    model = Tagger()
    model(text(2, 5))
    model.export(tmp_path / "model.onnx", format="onnx", input_signature=[TEXT], verbose=False)
    for x in text(1, 41), text(1, 3) | {"tokens": np.array([[1, 30, 2]], "int32")}:
        with pytest.raises(AssertionError, match="out of data bounds"):
            in_onnx_runtime(tmp_path / "model.onnx", x)


def test_loops_branches_and_indexing_go_to_onnx(tmp_path):
    def compute(x):
        grown = ops.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * 1.5 + ops.cast(i, "float32")), (0, x))[1]
        chosen = ops.cond(ops.sum(grown) > 0, lambda: ops.log1p(ops.abs(grown)), lambda: ops.expm1(x))
        best = ops.argmax(x[0])
        updated = ops.slice_update(chosen, (0, best), ops.slice(x, (0, best), (1, 1)))
        return ops.take_along_axis(updated, ops.argsort(x), 1) + ops.arctan2(x, ops.flip(x, 1)) + ops.cumsum(x, 1)

    model = keras.Sequential([keras.Input((4,), name="x"), layers.Lambda(compute, output_shape=(4,))])
    model.export(tmp_path / "model.onnx", format="onnx", verbose=False)
    for shift in -3, 0.5:
        x = np.random.default_rng(0).normal(shift, 1, (3, 4)).astype("float32")
        np.testing.assert_allclose(in_onnx_runtime(tmp_path / "model.onnx", {"x": x})[0][0], model(x), atol=1e-5)


@pytest.mark.slow
def test_keras_hubs_bert_is_served_from_cpp(tmp_path):
    hub = pytest.importorskip("keras_hub")
    backbone = hub.models.BertBackbone(1000, num_layers=3, num_heads=4, hidden_dim=64, intermediate_dim=128)
    set_weights(backbone, 0.3)
    keras_kerata.export(backbone, tmp_path / "bert.kerata")
    for rows, length in (1, 1), (5, 77), (2, 512):
        x = text(rows, length)
        inputs = {"token_ids": x["tokens"], "segment_ids": x["tokens"] % 2, "padding_mask": x["mask"].astype("int32")}
        expect_served_alike(backbone, tmp_path / "bert.kerata", inputs)
