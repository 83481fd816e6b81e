#include "kerata/half.h"

#include <Eigen/Core>
#include <bit>

namespace kerata {

Float16::Float16(float value) : bits_(std::bit_cast<std::uint16_t>(Eigen::half(value))) {}

Float16::operator float() const { return std::bit_cast<Eigen::half>(bits_); }

BFloat16::BFloat16(float value) : bits_(std::bit_cast<std::uint16_t>(Eigen::bfloat16(value))) {}

BFloat16::operator float() const { return std::bit_cast<Eigen::bfloat16>(bits_); }

}  // namespace kerata
