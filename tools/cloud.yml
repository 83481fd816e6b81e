# What the tests of `kerata job --provider gcp-tpu` drive, in a network namespace of their own.
name: cloud
channels:
  - conda-forge
dependencies:
  - google-cloud-sdk >=500
  - openssh >=9
