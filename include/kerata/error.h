#pragma once

#include <stdexcept>

namespace kerata {

/// The base of everything that Kerata throws. Thrown as it is when a run fails.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller's arguments, data or files are wrong, or ask for more than the machine has.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace kerata
