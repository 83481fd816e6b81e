"""Writes the ONNX files that the runtimes may choose among, beside those that Kerata has exported.

usage: convert.py FOLDER MODEL f32|int8
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from task import SERVED_ROWS


def convert_with_tensorflow(folder: Path, model: str) -> None:
    import keras
    import tensorflow as tf
    import tf2onnx

    loaded = keras.saving.load_model(folder / f"{model}.keras", compile=False)
    signature = [tf.TensorSpec(loaded.inputs[0].shape, loaded.inputs[0].dtype, name="x")]
    function = tf.function(lambda x: loaded(x, training=False))
    converted = tf2onnx.convert.from_function(function, signature, opset=18)[0]
    # tf2onnx leaves the Erfc of GELU as it is, which ONNX lacks.
    nodes = converted.graph.node
    for place, node in reversed([(place, node) for place, node in enumerate(nodes) if node.op_type == "Erfc"]):
        erf, one = f"{node.name}/erf", f"{node.name}/one"
        converted.graph.initializer.append(onnx.numpy_helper.from_array(np.array(1, "float32"), one))
        nodes.insert(place + 1, onnx.helper.make_node("Sub", [one, erf], node.output))
        node.op_type, node.output[0] = "Erf", erf
    onnx.save(converted, folder / f"{model}.f32.tf2onnx.onnx")


class Samples:
    def __init__(self, name: str, rows: Any) -> None:
        self.feeds = ({name: row[np.newaxis]} for row in rows)

    def get_next(self) -> Any:
        return next(self.feeds, None)


def quantize(file: Path, rows: Any) -> None:
    """In each of the ways that ONNX Runtime's manual gives."""
    from onnxruntime import quantization as q

    def target(way: str) -> Path:
        return file.with_name(file.name.replace(".f32.", f".int8.{way}-"))

    prepared = file.with_suffix(".prepared")
    q.quant_pre_process(file, prepared, skip_symbolic_shape=True)
    name = onnx.load(prepared).graph.input[0].name
    q.quantize_dynamic(prepared, target("dynamic"), ["MatMul", "Gemm"], per_channel=True)
    for way, kinds in (("static", None), ("static-products", ["MatMul", "Gemm", "Conv"])):
        options = {"op_types_to_quantize": kinds, "activation_type": q.QuantType.QUInt8, "per_channel": True}
        q.quantize_static(prepared, target(way), Samples(name, rows), **options)
    prepared.unlink()


def main(folder: Path, model: str, precision: str) -> None:
    if precision == "f32":
        convert_with_tensorflow(folder, model)
        return
    for file in sorted(folder.glob(f"{model}.f32.*.onnx")):
        quantize(file, np.load(folder / f"{model}.npz")["x"][: SERVED_ROWS // 8])


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
