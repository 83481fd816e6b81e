#pragma once

#include "backends/remote/protocol/transport.h"
#include "backends/remote/server/session.h"

namespace kerata::backends::remote {

using ServerStream = grpc::ServerReaderWriter<wire::Reply, wire::Request>;

// Serves one client until it goes or breaks the protocol. Three threads read, work and answer, so that the next call
// arrives, and the last is reported, while the device runs this one.
grpc::Status serve_client(Host& host, grpc::ServerContext& context, ServerStream& stream);

}  // namespace kerata::backends::remote
