name: bench-pytorch
channels:
  - conda-forge
dependencies:
  - python >=3.12,<3.13
  - pytorch-cpu >=2.10,<3 cpu_mkl*
  - keras >=3.15,<4
  - numpy >=2,<3
  - gxx >=14,<15  # torch.compile calls a compiler.
