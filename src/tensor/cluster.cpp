#include "tensor/cluster.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <ranges>

#include "backends/remote/remote.h"
#include "core/environment.h"
#include "core/format.h"

namespace kerata::tensor {
namespace {

namespace remote = backends::remote;

// Nothing here is ever destroyed: tensors may outlive their connection, and anything else.
struct Connections {
  struct Connection {
    std::string address;
    remote::Client* client;
  };

  Task task(int number) const { return {number, by_task[number].address, by_task[number].client}; }

  std::mutex mutex;
  std::deque<Connection> by_task;
};

Connections& connections() {
  static auto* all = new Connections;
  return *all;
}

}  // namespace

std::string Task::name() const { return fmt::format("/job:worker/replica:0/task:{}", number); }

std::vector<Device> Task::devices() const {
  std::vector<Device> named;
  for (const auto& [type, kind, memory_bytes] : backend->devices()) {
    named.push_back({fmt::format("{}/device:{}:{}", name(), type, named.size()), kind, memory_bytes});
  }
  return named;
}

bool is_worker_address(std::string_view text) { return text.starts_with(remote::kScheme); }

Cluster cluster_in_environment() {
  for (const char* variable : {"KERATA_CLUSTER", "TPU_NAME", "COLAB_TPU_ADDR"}) {
    const std::string value = environment_variable(variable);
    if (value.empty()) continue;
    // A TPU machine has its own name there, or "local".
    const bool is_name = std::string_view(variable) == "TPU_NAME" && value.find(':') == std::string::npos;
    if (!is_name) return {value, variable};
  }
  return {};
}

Task connect_task(std::string_view address) {
  const remote::Module& module = remote::load_module();
  const std::string full = module.full_address(address);
  auto& [mutex, by_task] = connections();
  const std::scoped_lock lock(mutex);
  const auto known = std::ranges::find(by_task, full, &Connections::Connection::address);
  const auto number = static_cast<int>(known - by_task.begin());
  if (known == by_task.end()) {
    by_task.push_back({full, module.connect(full).release()});
  } else if (known->client->is_lost()) {
    try {
      known->client = module.connect(full).release();
    } catch (const InputError& error) {  // The address was right, so the caller is not to blame.
      throw Error(fmt::format("lost the worker at {}, and all that it held: {}", full, error.what()));
    }
  }
  return connections().task(number);
}

std::vector<Task> connect_tasks(const Cluster& cluster) {
  std::vector<Task> tasks;
  for (const auto part : std::views::split(cluster.addresses, ',')) {
    const auto connect = [&] { return connect_task(std::string_view(part.begin(), part.end())); };
    tasks.push_back(cluster.variable.empty() ? connect() : with_context(cluster.variable, connect));
  }
  return tasks;
}

std::vector<Task> known_tasks() {
  const std::scoped_lock lock(connections().mutex);
  std::vector<Task> tasks(connections().by_task.size());
  for (int number = 0; number < std::ssize(tasks); ++number) tasks[number] = connections().task(number);
  return tasks;
}

}  // namespace kerata::tensor
