# conda-forge's 2.19.1 is faster on the convolutional models than later releases from PyPI.
name: bench-tensorflow
channels:
  - conda-forge
dependencies:
  - python >=3.12,<3.13
  - tensorflow-cpu 2.19.1
  - keras >=3.10,<4
