#include "backends/collectives.h"

#include <algorithm>
#include <array>

#include "core/format.h"

namespace kerata::backends {

std::vector<std::int64_t> exchange(Collectives& collectives, std::string_view activity, std::int64_t value) {
  struct Message {
    std::array<char, 56> activity{};
    std::int64_t value = 0;
  } own{.value = value};
  activity.copy(own.activity.data(), own.activity.size() - 1);
  std::vector<Message> all(collectives.size());
  collectives.gather(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)));
  std::vector<std::int64_t> values;
  for (const Message& message : all) {
    if (message.activity != all[0].activity) {
      reject(
          "the ranks are out of step: rank 0 is {}, but rank {} is {}; all need the same data, options and callbacks",
          all[0].activity.data(), values.size(), message.activity.data());
    }
    values.push_back(message.value);
  }
  return values;
}

bool all_equal(const std::vector<std::int64_t>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

}  // namespace kerata::backends
