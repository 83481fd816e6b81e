#pragma once

#include <string>

#include "jobs/job_folder.h"
#include "jobs/process.h"

namespace kerata::jobs {

struct Fetched {
  bool has_news = false;
  bool is_listed = false;  // The machine could list its files, and only those that it cannot read are missed.
  Words missed;
  bool has_stale_copies = false;  // The next fetch brings those files.
};

// Brings the mirror up to date with what `machine.sh fetch` has sent, unpacked in incoming(). New files are on disk
// before old ones go, so the mirror holds a whole checkpoint at every moment. It keeps what it has of a missed file.
// Throws an Error if the mirror lacks a file that the machine has listed, and the next fetch then brings all.
Fetched update_mirror(const JobFolder& folder);

// Makes the next fetch bring all.
void forget_mirror_list(const JobFolder& folder);

bool is_mirror_empty(const JobFolder& folder);

// For a message, quoted. Of many, only the first few.
std::string name_paths(const Words& paths);

}  // namespace kerata::jobs
