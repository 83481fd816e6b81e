# The real Keras and TensorBoard that the tests compare with, and whatever else they import.
# Keep libtpu out: JAX loads it wherever it finds it.
name: test
channels:
  - conda-forge
dependencies:
  - python >=3.11,<3.12
  - libstdcxx >=16  # The module in build/ needs the toolchain's. The one in the wheel does not.
  - pip
  - pip:
      - keras >=3.16,<3.17
      - jax >=0.10,<0.11
      - numpy >=2,<3
      - h5py >=3.12,<4
      - tensorboard >=2.19,<3
      - grpcio >=1.70,<2
      - protobuf >=5,<8
      - markdown-it-py >=3,<5
      - pillow >=11,<14
      - pandas >=2,<4
      - onnx >=1.19,<2
      - onnxruntime >=1.23,<2
      - nanobind-backend >=1,<2
      - pytest >=8,<10
      - auditwheel >=6,<7
