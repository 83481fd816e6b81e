#include "backends/remote/client/refusal.h"

#include "core/format.h"

namespace kerata::backends::remote {

// gRPC has one code for all that goes wrong beneath it, so only its text tells the causes apart.
void throw_refusal(const grpc::Status& status, const std::string& url) {
  const std::string& cause = status.error_message();
  const auto mentions = [&](auto... words) { return ((cause.find(words) != std::string::npos) || ...); };
  const auto unreachable = [&](std::string_view why) {
    return InputError(
        fmt::format("cannot reach {}: {}. Is `kerata serve` running there, and listening on that address?", url, why));
  };
  switch (status.error_code()) {
    case grpc::CANCELLED: throw unreachable(fmt::format("no answer came in {} s", kPatienceToConnect.count()));
    case grpc::UNAUTHENTICATED: reject("{} refused the token; set KERATA_CREDENTIALS to a copy of its client.pem", url);
    case grpc::FAILED_PRECONDITION:
    case grpc::RESOURCE_EXHAUSTED: reject("{} refused the connection: {}", url, cause);
    case grpc::UNAVAILABLE:
      for (const char* why : {"Connection refused", "No route to host", "Network is unreachable", "timed out"}) {
        if (mentions(why)) throw unreachable(why);
      }
      if (mentions("resolving", "DNS")) throw unreachable("its name cannot be resolved");
      if (mentions("certificate verify failed", "CERTIFICATE_VERIFY_FAILED")) throw UnknownCertificate();
      break;
    default: break;
  }
  reject(
      "{} is not a Kerata worker, or is one without TLS. Kerata has a protocol of its own, and cannot use a TensorFlow "
      "server or Google's retired TPU Node service: run `kerata serve`, of this version, on the host that has the "
      "devices ({})",
      url, cause);
}

}  // namespace kerata::backends::remote
