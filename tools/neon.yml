# Builds the CPU backend for 64-bit Arm, and runs it, on x86.
name: neon
channels:
  - conda-forge
dependencies:
  - gxx_impl_linux-aarch64 >=14,<15
  - qemu-execve-aarch64 >=9
