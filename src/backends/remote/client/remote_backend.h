#pragma once

#include "backends/remote/remote.h"

namespace kerata::backends::remote {

std::unique_ptr<Client> make_remote_backend(std::string_view address);

}  // namespace kerata::backends::remote
