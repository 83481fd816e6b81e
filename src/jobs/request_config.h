#pragma once

#include <optional>

#include "kerata/config.h"
#include "kerata/jobs/request.h"

namespace kerata::jobs {

// A request as the database holds it, and as `--json` shows it.
Config to_config(const Request& request);
Request request_from(const Config& config);

template <class Number>
Config or_null(const std::optional<Number>& value) {
  return value ? Config(*value) : Config();
}

}  // namespace kerata::jobs
