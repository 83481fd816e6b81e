#include <absl/log/globals.h>

#include <cstdlib>

#include "backends/remote/client/remote_backend.h"
#include "backends/remote/protocol/address.h"
#include "backends/remote/server/server.h"

namespace kerata::backends::remote {

extern "C" const Module* kerata_remote_module() {
  static const Module module = [] {
    // gRPC would print what Kerata reports in its own errors.
    if (std::getenv("GRPC_VERBOSITY") == nullptr) absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
    return Module{[](std::string_view text) { return Address(text).url(); }, make_remote_backend, make_server};
  }();
  return &module;
}

}  // namespace kerata::backends::remote
