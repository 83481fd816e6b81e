#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>
#include "kerata/datasets.h"

namespace kerata::data {

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers{};  // An Authorization does not follow a redirect to another host.
  // Gets the body, piece by piece. Without it the request is a HEAD, which follows no redirect and takes any status.
  std::function<void(std::string_view)> take{};
  std::int64_t first_byte = 0;
  long seconds_of_silence = 30;  // After which it gives up.
  std::string name{};            // For `progress`.
  datasets::Progress progress{};
};

struct HttpResponse {
  long status = 0;
  std::map<std::string, std::string> headers;  // By their names in lower case.
};

// Throws an InputError if there is no answer, or a body was wanted and did not come whole.
HttpResponse send(const HttpRequest& request);

}  // namespace kerata::data
