#pragma once

#include <string_view>

#include "jobs/provider.h"

namespace kerata::jobs {

constexpr double kSecondsForAQuestion = 120;

// What a failed call of gcloud means, from what it printed. `purpose` is such as "create the machine".
Trouble gcloud_trouble(const Finished& failed, std::string_view purpose);

// Whether it failed because the node or queued resource that it names does not exist.
bool gcloud_found_no_node(const Finished& failed);

}  // namespace kerata::jobs
