#pragma once

#include "backends/remote/remote.h"

namespace kerata::backends::remote {

std::unique_ptr<Server> make_server(Backend& backend, const ServerOptions& options);

}  // namespace kerata::backends::remote
