#pragma once

#include <grpcpp/grpcpp.h>

#include <initializer_list>
#include <utility>

#include "backends/remote/protocol/messages.h"

namespace kerata::backends::remote {

// gRPC's settings at both ends.
inline constexpr std::initializer_list<std::pair<const char*, int>> kChannelSettings{
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
    {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
    {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMostMessageBytes},
    {GRPC_ARG_ALLOW_REUSEPORT, 0},  // Or a second worker on the port would silently take half of the clients.
    {GRPC_ARG_ENABLE_RETRIES, 0},
    {GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1},  // A new connection does not wait out an old one's back-off.
};

// Each is the milliseconds after which gRPC drops a peer that owes it one kind of answer.
inline constexpr std::initializer_list<const char*> kSilenceLimits{
    GRPC_ARG_KEEPALIVE_TIMEOUT_MS, "grpc.http2.ping_timeout_ms", "grpc.http2.settings_timeout"};

}  // namespace kerata::backends::remote
