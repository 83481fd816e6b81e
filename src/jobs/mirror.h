#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "jobs/job_folder.h"
#include "jobs/process.h"

namespace kerata::jobs {

struct Fetched {
  bool has_news = false;
  bool is_listed = false;  // The machine could list its files, and only those that it cannot read are missed.
  Words missed;
};

// Brings the mirror up to date with what `machine.sh fetch` has sent, unpacked in incoming(). New files are on disk
// before old ones go, so the mirror holds a whole checkpoint at every moment. It keeps what it has of a missed file.
// Throws an Error if the mirror lacks a file that the machine has listed, and the next fetch then brings all.
Fetched update_mirror(const JobFolder& folder);

// Makes the next fetch bring all.
void forget_mirror_list(const JobFolder& folder);

bool is_mirror_empty(const JobFolder& folder);

// Moves the mirror's files to their places under `destination`, and counts them. A file that is in the way is kept as
// NAME.~N~. If some cannot be moved, it moves the rest and throws an Error that names them. It can be called again.
std::int64_t deliver_mirror(const JobFolder& folder, const std::filesystem::path& destination);

// For a message, quoted. Of many, only the first few.
std::string name_paths(const Words& paths);

}  // namespace kerata::jobs
