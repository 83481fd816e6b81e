# Everything that building Kerata and its tests needs. `make` creates this environment by itself.
name: kerata
channels:
  - conda-forge
dependencies:
  - gxx >=14,<15
  - cmake >=4.0
  - ninja >=1.11
  - ccache >=4.8
  - patchelf >=0.17
  - python >=3.11,<3.12
  - pip
  - onednn >=3.13,<4 threadpool*
  - libhwy >=1.4,<2
  - eigen >=3.4
  - highfive >=3.3,<4
  - libzip >=1.10,<2
  - libiconv >=1.17,<2
  - libutf8proc >=2.9,<3
  - zlib >=1.3,<2
  - libcrc32c >=1.1,<2
  - libpng >=1.6,<2
  - libjpeg-turbo >=3,<4
  - zimg >=3,<4
  - libexif >=0.6.24,<0.7
  - nlohmann_json >=3.11,<4
  - fmt >=11
  - cli11 >=2.4,<3
  - libcurl >=8,<9
  - openssl >=3,<4
  - cpp-httplib >=0.18
  - libgrpc >=1.71,<2
  - libonnx >=1.19,<2
  - openmpi >=5,<6
  - sqlitecpp >=3.3,<4
  - gtest >=1.15,<2
  - gmock >=1.15,<2
