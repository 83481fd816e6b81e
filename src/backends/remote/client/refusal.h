#pragma once

#include <grpcpp/support/status.h>

#include <chrono>
#include <exception>
#include <string>

namespace kerata::backends::remote {

inline constexpr std::chrono::seconds kPatienceToConnect{10};

// The peer speaks TLS, but does not hold the key of the credentials that were tried.
struct UnknownCertificate : std::exception {};

// Throws that, or an InputError that says why no session could be opened at `url`, and what to do about it.
[[noreturn]] void throw_refusal(const grpc::Status& status, const std::string& url);

}  // namespace kerata::backends::remote
