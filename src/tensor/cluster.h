#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/backend.h"
#include "kerata/device.h"

// The workers that this process has reached.
namespace kerata::tensor {

// A worker. Tasks are numbered in the order in which they were first reached. What one points to lives for ever.
struct Task {
  int number;
  std::string_view address;  // "grpc://HOST:PORT".
  backends::Backend* backend;

  // Such as "/job:worker/replica:0/task:0".
  std::string name() const;
  std::vector<Device> devices() const;
};

struct Cluster {
  std::string addresses;      // With commas between. Empty if there are none.
  std::string_view variable;  // The one that they came from, if any.
};

bool is_worker_address(std::string_view text);
// What the first of KERATA_CLUSTER, TPU_NAME and COLAB_TPU_ADDR that holds an address names.
Cluster cluster_in_environment();

// Connects, unless there is a connection that has not been lost.
Task connect_task(std::string_view address);
std::vector<Task> connect_tasks(const Cluster& cluster);
std::vector<Task> known_tasks();

}  // namespace kerata::tensor
