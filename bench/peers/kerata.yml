# What the wheel depends on. JAX's environment would not do, since Keras imports JAX wherever it is installed.
name: bench-kerata
channels:
  - conda-forge
dependencies:
  - python >=3.12,<3.13
  - pip
  - pip:
      - keras >=3.16,<3.17
      - nanobind-backend >=1,<2
