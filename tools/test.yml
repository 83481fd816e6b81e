# The real Keras and TensorBoard that the tests compare with, and whatever else they import.
# Keep libtpu out: JAX loads it wherever it finds it.
name: test
channels:
  - conda-forge
dependencies:
  - python >=3.11,<3.12
  - pip
  - pip:
      - keras >=3.15,<3.17
      - jax >=0.10,<0.11
      - numpy >=2,<3
      - h5py >=3.12,<4
      - tensorboard >=2.19,<3
      - grpcio >=1.70,<2
      - protobuf >=5,<8
      - markdown-it-py >=3,<5
      - pillow >=11,<14
