#pragma once

#include <string>
#include <vector>

#include "backends/pjrt/runtime/plugin.h"

namespace kerata::backends::pjrt {

// What a plugin's compiler is given.
struct Program {
  // `device_ids` are the plugin's own, by replica.
  Program(const graph::Graph& graph, const CompileOptions& options, Platform platform,
          const std::vector<int>& device_ids);

  // Points into this object.
  PJRT_Program view();

  std::string stablehlo;
  std::string options;  // A serialized xla.CompileOptionsProto.
};

Statistics read_statistics(const Plugin& plugin, PJRT_Executable* executable, int replicas);

// Throws a DoesNotFit if each of the devices has too little memory. 0 stands for unknown.
void expect_room(const Statistics& statistics, std::uint64_t memory_bytes, std::string_view device);

}  // namespace kerata::backends::pjrt
