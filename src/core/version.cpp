#include "kerata/version.h"

namespace kerata {

std::string_view version() { return KERATA_VERSION; }

}  // namespace kerata
