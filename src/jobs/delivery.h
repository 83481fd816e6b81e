#pragma once

#include <cstdint>
#include <filesystem>

#include "jobs/job_folder.h"
#include "jobs/process.h"

namespace kerata::jobs {

// Where, among the outputs, the files go that the command has written above its working folder. machine.sh says so too.
inline constexpr const char* kStraysFolder = "kerata-outside";

// Adds to those files any in the job's folder, which a local machine lies within, and names them all.
Words gather_strays(const JobFolder& folder);

// Moves the mirror's files to their places under `destination`, and counts them. A file that is in the way is kept as
// NAME.~N~, and the checkpoints in a folder that gets new ones go to checkpoints.~N~ within it. If some files cannot be
// moved, it moves the rest and throws an Error that names them. It can be called again.
std::int64_t deliver_mirror(const JobFolder& folder, const std::filesystem::path& destination);

}  // namespace kerata::jobs
