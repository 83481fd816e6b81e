#pragma once

#include <string>

#include "jobs/process.h"
#include "kerata/jobs/request.h"

namespace kerata::jobs {

// With their defaults filled in, but for the project. Throws an InputError if they are bad.
TpuOptions checked(TpuOptions tpu);

// A job keeps to the project that it began in, whatever gcloud's setting is later.
Command project_question();
std::string default_project();

}  // namespace kerata::jobs
