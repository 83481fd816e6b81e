#pragma once

#include <utility>

namespace kerata {

// While one lives, `place` has another value.
template <class T>
class ScopedValue {
 public:
  ScopedValue(T& place, T value) : place_(place), earlier_(std::exchange(place, std::move(value))) {}
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ~ScopedValue() { place_ = std::move(earlier_); }

 private:
  T& place_;
  T earlier_;
};

}  // namespace kerata
