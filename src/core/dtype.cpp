#include "kerata/dtype.h"

namespace kerata {

std::string_view to_string(DType dtype) {
  constexpr auto names = dtype_column([](auto row) { return row.name; });
  return names.at(static_cast<std::size_t>(dtype));
}

}  // namespace kerata
