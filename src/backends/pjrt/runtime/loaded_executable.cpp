#include "backends/pjrt/runtime/loaded_executable.h"

#include <algorithm>
#include <limits>
#include <mutex>

#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

// Buffer handles by replica, in the form that PJRT takes them.
struct HandleTable {
  HandleTable(std::size_t replicas, std::size_t width) : cells(replicas * width + 1) {
    for (std::size_t replica = 0; replica < replicas; ++replica) rows.push_back(&cells[replica * width]);
  }

  std::vector<PJRT_Buffer*> cells;
  std::vector<PJRT_Buffer**> rows;
};

}  // namespace

void expect_runnable(const std::vector<Buffers>& arguments, std::int64_t repeats, std::size_t parameters,
                     const CompileOptions& options) {
  const std::size_t replicas = options.devices.size();
  if (arguments.size() != replicas ||
      std::ranges::any_of(arguments, [&](const Buffers& list) { return list.size() != parameters; })) {
    reject("the program takes {} arguments on each of {} replicas", parameters, replicas);
  }
  const std::int64_t most_repeats = options.repeatable ? std::numeric_limits<std::int32_t>::max() : 1;
  if (repeats < 1 || repeats > most_repeats) reject("the program runs 1 to {} times, not {}", most_repeats, repeats);
}

LoadedExecutable::LoadedExecutable(const Client& client, Owned<PJRT_LoadedExecutable> handle, const graph::Graph& graph,
                                   CompileOptions options, const Statistics& statistics)
    : client_(client),
      handle_(std::move(handle)),
      options_(std::move(options)),
      statistics_(statistics),
      parameters_(graph.parameters.size()) {
  for (const graph::Value& result : graph.results) result_types_.push_back(result->type);
}

Launch LoadedExecutable::run(std::vector<Buffers> arguments, std::int64_t repeats) {
  const std::size_t replicas = options_.devices.size();
  expect_runnable(arguments, repeats, parameters_, options_);
  if (options_.repeatable) append_repeats(arguments, repeats);

  const std::size_t width = arguments.front().size();
  HandleTable inputs(replicas, width);
  for (std::size_t replica = 0; replica < replicas; ++replica) {
    std::ranges::transform(arguments[replica], inputs.rows[replica], [](const Buffer& buffer) {
      return dynamic_cast<const PluginBuffer&>(*buffer).handle.get();
    });
  }
  const std::vector<std::int64_t> shared = shared_state(arguments);
  PJRT_ExecuteOptions settings{.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE,
                               .non_donatable_input_indices = shared.data(),
                               .num_non_donatable_input_indices = shared.size()};
  HandleTable outputs(replicas, result_types_.size());
  std::vector<PJRT_Event*> events(replicas);
  const Plugin& plugin = client_.plugin();
  const bool spans_hosts = options_.collectives != nullptr;
  const auto turn = replicas > 1 || spans_hosts ? client_.take_turn_to_launch() : std::unique_lock<std::mutex>();
  if (spans_hosts) settings.launch_id = client_.next_launch_id();
  KERATA_PJRT_CALL(plugin, LoadedExecutable_Execute, .executable = handle_.get(), .options = &settings,
                   .argument_lists = inputs.rows.data(), .num_devices = replicas, .num_args = width,
                   .output_lists = outputs.rows.data(), .device_complete_events = events.data());

  Launch launch{std::vector<Buffers>(replicas), when_all_ready(events)};
  for (std::size_t replica = 0; replica < replicas; ++replica) {
    for (std::size_t i = 0; i < result_types_.size(); ++i) {
      launch.results[replica].push_back(
          std::make_shared<PluginBuffer>(plugin.own(outputs.rows[replica][i]), result_types_[i]));
    }
  }
  return launch;
}

void LoadedExecutable::append_repeats(std::vector<Buffers>& arguments, std::int64_t repeats) {
  if (repeats != repeats_) {
    const Array count = Array::scalar(static_cast<double>(repeats), DType::Int32);
    Buffers buffers;
    for (const int device : options_.devices) buffers.push_back(client_.upload(count, device));
    repeat_buffers_ = std::move(buffers);
    repeats_ = repeats;
  }
  for (std::size_t replica = 0; replica < arguments.size(); ++replica) {
    arguments[replica].push_back(repeat_buffers_[replica]);
  }
}

// The places of the state that someone else holds too, and that the plugin must therefore copy.
std::vector<std::int64_t> LoadedExecutable::shared_state(const std::vector<Buffers>& arguments) const {
  std::vector<std::int64_t> places;
  for (int i = 0; i < options_.state; ++i) {
    if (std::ranges::any_of(arguments, [&](const Buffers& list) { return list[i].use_count() > 1; })) {
      places.push_back(i);
    }
  }
  return places;
}

std::future<void> LoadedExecutable::when_all_ready(const std::vector<PJRT_Event*>& events) const {
  struct Countdown {
    std::size_t left;
    std::mutex mutex;
    std::exception_ptr failure;
    std::promise<void> done;
  };
  const auto countdown = std::make_shared<Countdown>(events.size());
  std::future<void> future = countdown->done.get_future();
  for (PJRT_Event* event : events) {
    client_.plugin().when_ready(event, [countdown](const std::exception_ptr& failure) {
      const std::scoped_lock lock(countdown->mutex);
      if (!countdown->failure) countdown->failure = failure;
      if (--countdown->left > 0) return;
      countdown->failure ? countdown->done.set_exception(countdown->failure) : countdown->done.set_value();
    });
  }
  return future;
}

}  // namespace kerata::backends::pjrt
