# PJRT's header and XLA's CPU plugin, which conda-forge lacks. The header's version is the oldest that a plugin may have.
name: xla-cpu
dependencies:
  - pip:
      - xla-cpu-pjrt >=0.0.1,<0.1
