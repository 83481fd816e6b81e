# The runtimes that `Predictor` is compared with, and what converts a Keras model for them.
name: bench-runtimes
channels:
  - conda-forge
dependencies:
  - python >=3.12,<3.13
  - pip
  - pip:
      - onnxruntime >=1.23,<2
      - openvino >=2025.3
      - onnx >=1.19,<2
      - tf2onnx >=1.17,<2
      - tensorflow-cpu >=2.20,<3
      - keras >=3.16,<3.17
