"""Sets up Keras on JAX, before it is imported, for computations so tiny that compiling is nearly all of XLA's time."""

import os
from pathlib import Path

# All clones share it.
BUILD_CACHE = Path(os.environ.get("KERATA_BUILD_CACHE") or Path.home() / ".cache/kerata-build")

QUICK_COMPILING = (
    "--xla_backend_optimization_level=0",
    "--xla_llvm_disable_expensive_passes=true",
    "--xla_cpu_opt_preset=CPU_OPT_PRESET_FAST_COMPILE",
    "--xla_cpu_use_fusion_emitters=false",
    "--xla_cpu_parallel_codegen_split_count=1",
)


def configure_keras(work):
    os.environ["KERAS_BACKEND"] = "jax"
    os.environ["KERAS_HOME"] = str(work / "keras-home")
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ["XLA_FLAGS"] = " ".join(QUICK_COMPILING)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
