#pragma once

#include <map>
#include <string>
#include <string_view>

#include "jobs/process.h"
#include "kerata/jobs/request.h"

// A job's variables are Request::variables, and those of a command that begins `env NAME=VALUE`. Any may be a secret.

namespace kerata::jobs {

// Throws an InputError, which shows no value, if one cannot be set, or not in secret.
void check_variables(const Request& request);

// The program and its arguments, after any `env` with its options and variables.
Words command_after_env(const Request& request);

// How to start the command with no value among its words.
struct Launch {
  std::map<std::string, std::string> variables;
  Words command;
};
Launch launch_of(const Request& request);

// With "..." for each value.
Request without_values(Request request);

// Puts ${NAME} where a command has printed a variable's value. A short value is no secret, and turns up by chance.
std::string without_values(std::string_view log, const Request& request);

}  // namespace kerata::jobs
