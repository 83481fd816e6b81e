#include "backends/pjrt/runtime/program.h"

#include <algorithm>

#include "backends/does_not_fit.h"
#include "backends/pjrt/stablehlo_ops.h"
#include "core/format.h"
#include "kerata/error.h"

namespace kerata::backends::pjrt {
namespace {

// The two wire types of protobuf that the options need: not worth a dependency.
std::string varint(std::int64_t value) {
  std::string bytes;
  auto rest = static_cast<std::uint64_t>(value);
  for (; rest >= 0x80; rest >>= 7) bytes.push_back(static_cast<char>(rest | 0x80));
  return bytes + static_cast<char>(rest);
}

std::string number_field(int number, std::int64_t value) { return varint(number << 3) + varint(value); }

std::string message_field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(std::ssize(bytes)) + bytes;
}

std::string encode_build_options(const std::vector<int>& device_ids) {
  const std::int64_t replicas = std::ssize(device_ids);
  std::string ids;
  for (const int id : device_ids) ids += varint(id);
  const std::string assignment = number_field(/*replica_count*/ 1, replicas) +
                                 number_field(/*computation_count*/ 2, 1) +
                                 message_field(/*computation_devices*/ 3, message_field(/*replica_device_ids*/ 1, ids));
  return message_field(/*executable_build_options*/ 3,
                       number_field(/*device_ordinal*/ 1, -1) + number_field(/*num_replicas*/ 4, replicas) +
                           number_field(/*num_partitions*/ 5, 1) + message_field(/*device_assignment*/ 9, assignment));
}

// `value` is an xla.OptionOverrideProto.
std::string encode_flag(const std::string& name, const std::string& value) {
  return message_field(/*env_option_overrides*/ 7, message_field(/*key*/ 1, name) + message_field(/*value*/ 2, value));
}

std::string encode_flags(Platform platform) {
  // By default XLA drops a rounding to bfloat16 that is widened again, and so stores activations as float32.
  if (platform == Platform::Gpu) return encode_flag("xla_allow_excess_precision", number_field(/*bool_field*/ 2, 0));
  if (platform == Platform::Tpu) return {};
  // By default a maximum drops NaN, a loop copies the weights at each step, and the process is aborted when replicas
  // that share few cores drift 40 s apart.
  return encode_flag("xla_cpu_enable_fast_min_max", number_field(/*bool_field*/ 2, 0)) +
         encode_flag("xla_cpu_copy_insertion_use_region_analysis", number_field(/*bool_field*/ 2, 1)) +
         encode_flag("xla_cpu_collective_call_warn_stuck_seconds", number_field(/*int_field*/ 3, 600)) +
         encode_flag("xla_cpu_collective_call_terminate_timeout_seconds", number_field(/*int_field*/ 3, 86400));
}

}  // namespace

Program::Program(const graph::Graph& graph, const CompileOptions& options, Platform platform,
                 const std::vector<int>& device_ids)
    : stablehlo(write_module(graph, options, platform)),
      options(encode_build_options(device_ids) + encode_flags(platform)) {}

PJRT_Program Program::view() {
  constexpr std::string_view kFormat = "mlir";
  return {.struct_size = PJRT_Program_STRUCT_SIZE,
          .code = stablehlo.data(),
          .code_size = stablehlo.size(),
          .format = kFormat.data(),
          .format_size = kFormat.size()};
}

Statistics read_statistics(const Plugin& plugin, PJRT_Executable* executable, int replicas) {
  Statistics statistics{.replicas = replicas};
  try {
    const auto memory = KERATA_PJRT_CALL(plugin, Executable_GetCompiledMemoryStats, .executable = executable);
    const std::int64_t buffers = memory.argument_size_in_bytes + memory.output_size_in_bytes -
                                 memory.alias_size_in_bytes + memory.temp_size_in_bytes;
    statistics.argument_bytes = memory.argument_size_in_bytes;
    statistics.temporary_bytes = memory.temp_size_in_bytes;
    statistics.peak_memory_bytes =
        std::max(buffers, memory.peak_memory_in_bytes);  // Not every plugin gives the second.
    const auto costs = KERATA_PJRT_CALL(plugin, Executable_GetCostAnalysis, .executable = executable);
    for (const PJRT_NamedValue& cost : std::span(costs.properties, costs.num_properties)) {
      if (cost.type != PJRT_NamedValue_kFloat) continue;
      const std::string_view name(cost.name, cost.name_size);
      if (name == "flops") statistics.flops = std::max(cost.float_value, 0.0F);
      if (name == "bytes accessed") statistics.bytes_accessed = std::max(cost.float_value, 0.0F);
    }
  } catch (const Error&) {
    return statistics;  // A plugin need not give either.
  }
  return statistics;
}

void expect_room(const Statistics& statistics, std::uint64_t memory_bytes, std::string_view device) {
  const std::uint64_t needed = statistics.peak_memory_bytes;
  if (memory_bytes == 0 || needed <= memory_bytes) return;
  throw DoesNotFit(fmt::format("it does not fit the device: it needs {}, and each {} has {}", format_bytes(needed),
                               device, format_bytes(memory_bytes)),
                   needed, memory_bytes);
}

}  // namespace kerata::backends::pjrt
