#pragma once

#include <grpcpp/support/status.h>

#include <chrono>
#include <string>

namespace kerata::backends::remote {

inline constexpr std::chrono::seconds kPatienceToConnect{10};

// Why no session could be opened at `url`, and what to do about it. `secure` says that the client used TLS.
std::string explain_refusal(const grpc::Status& status, const std::string& url, bool secure);

}  // namespace kerata::backends::remote
