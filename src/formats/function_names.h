#pragma once

#include "formats/origin.h"

namespace kerata::formats {

// Most files give a loss or a metric that is a function by its name alone, whoever wrote the function. This gives the
// config with a user's name ("Custom>precision") in place of any that Keras has no such function for.
Config with_users_functions_marked(const Config& loss_or_metric, const Origin& origin);

}  // namespace kerata::formats
