#include "tensor/executable_cache.h"

#include <algorithm>
#include <list>
#include <unordered_map>

#include "graph/identity.h"
#include "graph/transform.h"

namespace kerata::tensor {
namespace {

class ExecutableCache {
 public:
  std::shared_ptr<backends::Executable> find(const std::string& key) {
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    recent_.splice(recent_.begin(), recent_, found->second);
    return recent_.front().executable;
  }

  void add(std::string key, std::shared_ptr<backends::Executable> executable, std::int64_t bytes) {
    if (bytes > kMostBytes) return;
    recent_.push_front({std::move(key), std::move(executable), bytes});
    places_.emplace(recent_.front().key, recent_.begin());
    for (bytes_ += bytes; bytes_ > kMostBytes || recent_.size() > kMostKept; recent_.pop_back()) {
      bytes_ -= recent_.back().bytes;
      places_.erase(recent_.back().key);
    }
  }

 private:
  static constexpr std::size_t kMostKept = 1024;
  static constexpr std::int64_t kMostBytes = 128 << 20;

  struct Kept {
    std::string key;
    std::shared_ptr<backends::Executable> executable;
    std::int64_t bytes;
  };

  std::list<Kept> recent_;
  std::unordered_map<std::string_view, std::list<Kept>::iterator> places_;
  std::int64_t bytes_ = 0;
};

// An executable may hold on to its working memory, but not to its arguments or its results.
std::int64_t bytes_held(const backends::Executable& executable, const graph::Graph& function, int state) {
  auto bytes = static_cast<std::int64_t>(executable.statistics().peak_memory_bytes);
  for (const graph::Value& value : function.parameters) bytes -= value->type.bytes();
  for (std::size_t i = state; i < function.results.size(); ++i) bytes -= function.results[i]->type.bytes();
  return std::max<std::int64_t>(bytes, 0);
}

}  // namespace

std::shared_ptr<backends::Executable> cached_executable(std::string key, const Placement& device, int state,
                                                        const std::function<graph::Graph()>& make_graph) {
  thread_local ExecutableCache cache;
  graph::append_signature(reinterpret_cast<std::uintptr_t>(&device.backend()), key);
  for (const int index : device.devices()) graph::append_signature(index, key);
  graph::append_signature(state, key);
  if (auto kept = cache.find(key)) return kept;

  const graph::Graph function = graph::simplify(make_graph());
  std::shared_ptr<backends::Executable> executable =
      device.backend().compile(function, {.devices = device.devices(), .state = state});
  const std::int64_t bytes = bytes_held(*executable, function, state) + std::ssize(key);
  cache.add(std::move(key), executable, bytes);
  return executable;
}

}  // namespace kerata::tensor
