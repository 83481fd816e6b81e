# Google's TPU compiler, for `make test-full`.
name: libtpu
dependencies:
  - pip:
      - libtpu >=0.0.55,<0.1
