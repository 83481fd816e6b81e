# What builds the Python module and the wheel. nanobind lies in one place for `make` and pip, so they share ccache's objects.
name: wheel
dependencies:
  - pip:
      - nanobind >=3.1,<3.2
      - scikit-build-core >=1.2,<2
      - packaging >=24
      - pathspec >=1,<2
