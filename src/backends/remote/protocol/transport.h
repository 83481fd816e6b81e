#pragma once

#include <grpcpp/grpcpp.h>

#include <initializer_list>
#include <utility>

#include "backends/remote/protocol/messages.h"

namespace kerata::backends::remote {

// gRPC's settings at both ends. Its own threads answer pings, so silence means a lost peer and never a long step.
// That is noticed after 2 + 8 seconds.
inline constexpr std::initializer_list<std::pair<const char*, int>> kChannelSettings{
    {GRPC_ARG_KEEPALIVE_TIME_MS, 2000},
    {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 8000},
    {"grpc.http2.ping_timeout_ms", 8000},  // Without it a frozen peer, whose kernel still answers, goes unnoticed.
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
    {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
    {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMostMessageBytes},
    {GRPC_ARG_ALLOW_REUSEPORT, 0},  // Or a second worker on the port would silently take half of the clients.
    {GRPC_ARG_ENABLE_RETRIES, 0},
    {GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1},  // A new connection does not wait out an old one's back-off.
};

}  // namespace kerata::backends::remote
