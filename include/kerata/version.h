#pragma once

#include <string_view>

namespace kerata {

/// The library's version, such as "0.2.0".
std::string_view version();

}  // namespace kerata
