#include "tensor/device_name.h"

#include <charconv>

#include "core/format.h"
#include "kerata/device.h"

namespace kerata::tensor {

ParsedName parse_device_name(std::string_view name) {
  std::string_view rest = name;
  const auto skip = [&](std::string_view prefix) {
    const bool found = rest.starts_with(prefix);
    if (found) rest.remove_prefix(prefix.size());
    return found;
  };
  const auto expect = [&](bool holds) {
    if (!holds) reject_device(name, "a name looks like /TPU:0, or /job:worker/task:0/device:TPU:0");
  };
  const auto number = [&] {
    int value = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    expect(error == std::errc{});
    rest.remove_prefix(end - rest.data());
    return value;
  };

  ParsedName parsed;
  skip("/");
  if (const bool on_worker = skip("job:worker"); on_worker || skip("job:localhost")) {
    skip("/replica:0");
    const int task = skip("/task:") ? number() : 0;
    expect(skip("/") && (on_worker || task == 0));
    parsed.names_job = true;
    if (on_worker) parsed.task = task;
  }
  skip("device:");
  parsed.type = rest.substr(0, rest.find(':'));
  expect(parsed.type != "job");
  skip(parsed.type);
  if (skip(":")) parsed.index = number();
  expect(rest.empty());
  return parsed;
}

void reject_device(std::string_view wanted, std::string_view reason) {
  std::vector<std::string> names;
  for (const Device& device : list_devices()) names.push_back(device.name);
  reject("there is no device \"{}\": {}. The devices found are {}", wanted, reason, join(names));
}

}  // namespace kerata::tensor
