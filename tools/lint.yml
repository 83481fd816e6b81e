# What `make lint` runs.
name: lint
channels:
  - conda-forge
dependencies:
  - clang-tools >=22,<23
  - clang >=22,<23  # For its built-in headers, which clang-tidy reads.
  - gxx >=12,<13  # The oldest compiler that the public headers support.
  - python >=3.12,<3.13
  - pip
  - pip:
      - ruff >=0.17,<0.18
      - mypy >=2.5,<3
      - numpy >=2,<3
