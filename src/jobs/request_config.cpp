#include "jobs/request_config.h"

namespace kerata::jobs {
namespace {

// Calls `visit` with each field and the name that it is stored under.
template <class AnyRequest, class Visit>
void each_field(AnyRequest& request, const Visit& visit) {
  visit("command", request.command);
  visit("variables", request.variables);
  visit("name", request.name);
  visit("provider", request.provider);
  visit("zone", request.tpu.zone);
  visit("accelerator_type", request.tpu.accelerator_type);
  visit("tier", request.tpu.tier);
  visit("project", request.tpu.project);
  visit("runtime_version", request.tpu.runtime_version);
  visit("service_account", request.tpu.service_account);
  visit("network", request.tpu.network);
  visit("subnetwork", request.tpu.subnetwork);
  visit("internal_ip", request.tpu.internal_ip);
  visit("libtpu_version", request.tpu.libtpu_version);
  visit("allow_no_timer", request.tpu.allow_no_timer);
  visit("queued", request.tpu.queued);
  visit("files", request.files);
  visit("setup", request.setup);
  visit("archive", request.archive);
  visit("output_folder", request.output_folder);
  visit("exclude", request.exclude);
  visit("price", request.prices.machine);
  visit("on_demand_price", request.prices.on_demand);
  visit("host_price", request.prices.host);
  visit("currency", request.prices.currency);
  visit("max_cost", request.max_cost);
  visit("max_hours", request.max_hours);
  visit("max_restarts", request.max_restarts);
  visit("sync_seconds", request.sync_seconds);
  visit("retry_seconds", request.retry_seconds);
}

template <class Value>
Config stored(const Value& value) {
  return value;
}
Config stored(const std::filesystem::path& path) { return path.string(); }
Config stored(const std::optional<double>& value) { return or_null(value); }
Config stored(const std::map<std::string, std::string>& texts) { return Config::Object(texts.begin(), texts.end()); }
template <class Item>
Config stored(const std::vector<Item>& items) {
  Config::List list;
  for (const Item& item : items) list.push_back(stored(item));
  return list;
}

void restore(const Config& config, bool& value) { value = config.as_bool(); }
void restore(const Config& config, std::int64_t& value) { value = config.as_integer(); }
void restore(const Config& config, double& value) { value = config.as_number(); }
void restore(const Config& config, std::string& value) { value = config.as_string(); }
void restore(const Config& config, std::filesystem::path& value) { value = config.as_string(); }
void restore(const Config& config, std::optional<double>& value) {
  if (!config.is_null()) value = config.as_number();
}
void restore(const Config& config, std::map<std::string, std::string>& texts) {
  for (const auto& [name, text] : config.as_object()) texts[name] = text.as_string();
}
template <class Item>
void restore(const Config& config, std::vector<Item>& items) {
  for (const Config& item : config.as_list()) restore(item, items.emplace_back());
}

}  // namespace

Config to_config(const Request& request) {
  Config config;
  each_field(request, [&](const char* name, const auto& value) { config.set(name, stored(value)); });
  return config;
}

Request request_from(const Config& config) {
  Request request;
  each_field(request, [&](const char* name, auto& value) {
    if (name != std::string_view("queued") || config.find(name) != nullptr)
      restore(config.at(name), value);  // 0.1 lacks it.
  });
  return request;
}

}  // namespace kerata::jobs
