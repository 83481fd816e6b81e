# XLA's compiler for NVIDIA GPUs, which needs no driver, and the CUDA tools that it calls. For `make test-full`.
name: gpu-compiler
dependencies:
  - pip:
      - jax-cuda13-pjrt >=0.10.2,<0.11
      - nvidia-cuda-nvcc >=13,<14
      - nvidia-nvvm >=13,<14
