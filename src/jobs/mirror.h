#pragma once

#include <cstdint>
#include <filesystem>

#include "jobs/job_folder.h"

namespace kerata::jobs {

// Brings the mirror up to date with what `machine.sh fetch` has sent, unpacked in incoming(). New files are on disk
// before old ones go, so the mirror holds a whole checkpoint at every moment. Returns whether any file came.
// Throws an Error if the mirror lacks a file that the machine has listed, and the next fetch then brings all.
bool update_mirror(const JobFolder& folder);

// Makes the next fetch bring all.
void forget_mirror_list(const JobFolder& folder);

bool is_mirror_empty(const JobFolder& folder);

// Moves the mirror's files to their places under `destination`, and counts them. A file that is in the way is kept as
// NAME.~N~. If this is interrupted, it can be called again.
std::int64_t deliver_mirror(const JobFolder& folder, const std::filesystem::path& destination);

}  // namespace kerata::jobs
