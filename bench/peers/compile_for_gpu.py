"""Prints the temporary bytes of each model's training step in Keras on JAX with mixed_bfloat16, compiled for an H100.

Usage: compile_for_gpu.py NAME:BATCH_SIZE...

It needs jax[cuda13] of the version in tools/gpu-compiler.yml, and with no GPU JAX_SKIP_CUDA_CONSTRAINTS_CHECK=1 and
JAX_PLATFORMS=cpu.
"""

import json
import sys
from typing import Any

import jax
import keras
from jax.experimental import topologies

from keras_models import MODELS, make_model

# As in src/backends/pjrt/cards.cpp.
H100 = """gpu_device_info { threads_per_block_limit: 1024 threads_per_warp: 32 threads_per_core_limit: 2048
block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535 registers_per_core_limit: 65536
registers_per_block_limit: 65536 shared_memory_per_block: 49152 shared_memory_per_core: 233472
shared_memory_per_block_optin: 232448 core_count: 132 fpus_per_core: 128 memory_bandwidth: 3352320000000
l2_cache_size: 52428800 clock_rate_ghz: 1.98 device_memory_size: 84929347584 cuda_compute_capability { major: 9 } }
platform_name: "CUDA" dnn_version_info { major: 9 minor: 7 } runtime_version { major: 12 minor: 8 }
device_description_str: "NVIDIA H100 80GB HBM3"
"""


def temporary_bytes(name: str, rows: int, device: Any) -> int:
    model = make_model(name)
    x = jax.ShapeDtypeStruct((rows, *MODELS[name].shape), MODELS[name].dtype)
    outputs = (rows, *model.output_shape[1:])
    is_sparse = "sparse" in str(getattr(model.loss, "name", model.loss))
    y = jax.ShapeDtypeStruct(outputs[:-1], "int32") if is_sparse else jax.ShapeDtypeStruct(outputs, "float32")
    model._symbolic_build(data_batch=tuple(jax.numpy.zeros(each.shape, each.dtype) for each in (x, y)))
    groups = (
        model.trainable_variables,
        model.non_trainable_variables,
        model.optimizer.variables,
        model.metrics_variables,
    )
    state = tuple([variable.value for variable in group] for group in groups)
    sharding = jax.sharding.SingleDeviceSharding(device)
    arguments = jax.tree.map(
        lambda each: jax.ShapeDtypeStruct(each.shape, each.dtype, sharding=sharding), (state, (x, y))
    )
    compiled = jax.jit(model.train_step, donate_argnums=0).lower(*arguments).compile()
    return int(compiled.memory_analysis().temp_size_in_bytes)


if __name__ == "__main__":
    keras.config.set_dtype_policy("mixed_bfloat16")
    card = topologies.get_topology_desc(platform="cuda", target_config=H100, topology="1x1x1").devices[0]
    cases = [word.split(":") for word in sys.argv[1:]]
    print(json.dumps({name: temporary_bytes(name, int(rows), card) for name, rows in cases}, indent=2))
