# What the slow tests of the Python package import. TensorFlow and PyTorch are PyPI's, which the wheel has to live beside.
name: frameworks
channels:
  - conda-forge
dependencies:
  - python >=3.12,<3.13
  - libstdcxx >=16
  - pip
  - pip:
      - keras >=3.16,<3.17
      - jax >=0.10,<0.11
      - scipy >=1.14,<2
      - pandas >=2,<4
      - pillow >=11,<14
      - tensorflow-cpu >=2.20,<3
      - torch >=2.10,<3
      - grain >=0.2,<0.3
      - transformers >=5,<6
      - sentencepiece >=0.2,<0.3
      - kagglehub >=1.0.2,<2
      - regex >=2024
      - nanobind-backend >=1,<2
      - pytest >=8,<10
