name: bench-jax
channels:
  - conda-forge
dependencies:
  - python >=3.12,<3.13
  - pip
  - pip:
      - keras >=3.15,<4
      - jax >=0.10,<0.13
      - scipy >=1.14,<2  # Keras imports a part of JAX that needs it, which JAX leaves optional.
