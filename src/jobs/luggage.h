#pragma once

#include <filesystem>
#include <vector>

#include "jobs/job_folder.h"
#include "jobs/process.h"
#include "jobs/request.h"

namespace kerata::jobs {

inline bool sends_kerata(const Request& request) { return is_rented(request) || !request.archive.empty(); }

// The folder that holds this Kerata's bin/ and lib/.
std::filesystem::path own_prefix();

// The commands that put all that a machine is to be given into the job's folder, so that every machine gets the same,
// whatever happens to the originals. Throws an InputError if something is missing.
std::vector<Command> packing_commands(const Request& request, const JobFolder& folder);

void pack_luggage(const Request& request, const JobFolder& folder, const GiveUp& give_up);

}  // namespace kerata::jobs
