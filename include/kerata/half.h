#pragma once

#include <cstdint>

namespace kerata {

/// IEEE half precision: 5 bits of exponent and 10 of fraction. A float is rounded to the nearest, ties to even.
class Float16 {
 public:
  Float16() = default;
  Float16(float value);
  operator float() const;

 private:
  std::uint16_t bits_ = 0;
};

/// The upper half of a float32: its whole range, with 7 bits of fraction. It is rounded as `Float16` is.
class BFloat16 {
 public:
  BFloat16() = default;
  BFloat16(float value);
  operator float() const;

 private:
  std::uint16_t bits_ = 0;
};

}  // namespace kerata
