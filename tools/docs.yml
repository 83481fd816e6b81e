# What reads the public headers for docs/api.md. The version is fixed, so that every machine writes the same page.
name: docs
channels:
  - conda-forge
dependencies:
  - doxygen >=1.18,<1.19
