#pragma once

#include "backends/hosts.h"
#include "backends/pjrt/runtime/plugin.h"

namespace kerata::backends::pjrt {

// Lets a new client reach the hosts' store.
void offer_store(Hosts& hosts, PJRT_Client_Create_Args& creation);

}  // namespace kerata::backends::pjrt
