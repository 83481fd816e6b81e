#include "backends/remote/client/refusal.h"

#include "core/format.h"

namespace kerata::backends::remote {

// gRPC has one code for all that goes wrong beneath it, so only its text tells the causes apart.
std::string explain_refusal(const grpc::Status& status, const std::string& url, bool secure) {
  const std::string& cause = status.error_message();
  const auto mentions = [&](auto... words) { return ((cause.find(words) != std::string::npos) || ...); };
  const auto unreachable = [&](std::string_view why) {
    return fmt::format("cannot reach {}: {}. Is `kerata serve` running there, and listening on that address?", url,
                       why);
  };
  switch (status.error_code()) {
    case grpc::CANCELLED: return unreachable(fmt::format("no answer came in {} s", kPatienceToConnect.count()));
    case grpc::UNAUTHENTICATED:
      return fmt::format("{} refused the token; set KERATA_CREDENTIALS to a copy of its client.pem", url);
    case grpc::FAILED_PRECONDITION:
    case grpc::RESOURCE_EXHAUSTED: return fmt::format("{} refused the connection: {}", url, cause);
    case grpc::UNAVAILABLE:
      for (const char* why : {"Connection refused", "No route to host", "Network is unreachable", "timed out"}) {
        if (mentions(why)) return unreachable(why);
      }
      if (mentions("resolving", "DNS")) return unreachable("its name cannot be resolved");
      return fmt::format("{} is not a Kerata worker, or {}. `kerata serve` starts one ({})", url,
                         secure ? "not the one that KERATA_CREDENTIALS is for"
                                : "is one that demands TLS: then set KERATA_CREDENTIALS to a copy of its client.pem",
                         cause);
    default:
      return fmt::format(
          "{} is not a Kerata worker. Kerata has a protocol of its own, and cannot use a TensorFlow server or Google's "
          "retired TPU Node service: run `kerata serve` on the host that has the devices",
          url);
  }
}

}  // namespace kerata::backends::remote
