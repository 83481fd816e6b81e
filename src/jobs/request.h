#pragma once

#include <string_view>

#include "kerata/jobs/request.h"

namespace kerata::jobs {

inline bool is_rented(const Request& request) { return request.provider != "local"; }

// With its defaults filled in, but for the project, and its paths made absolute. Throws an InputError if it is bad.
Request checked(Request request);

// Throws an InputError unless the value is finite and above zero, or with `may_be_zero` not below it.
void check_amount(std::string_view what, double value, bool may_be_zero = false);
void check_prices(const Prices& prices);

}  // namespace kerata::jobs
