#pragma once

/// Running a command on machines that may vanish. Link `kerata_jobs`.

#include "kerata/jobs/estimate.h"
#include "kerata/jobs/job.h"
#include "kerata/jobs/panel.h"
#include "kerata/jobs/registry.h"
#include "kerata/jobs/request.h"
