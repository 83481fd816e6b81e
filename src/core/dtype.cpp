#include "kerata/dtype.h"

#include <array>

namespace kerata {

std::string_view to_string(DType dtype) {
  constexpr std::array names{"bool", "uint8", "int32", "uint32", "float32"};
  return names.at(static_cast<std::size_t>(dtype));
}

}  // namespace kerata
