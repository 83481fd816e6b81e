#include "nn/call_frame.h"

#include <unordered_set>
#include <utility>

namespace kerata::nn {
namespace {

thread_local CallFrame* innermost_frame = nullptr;

void add_contents(const LayerImpl& layer, std::unordered_set<const LayerImpl*>& contents) {
  if (!contents.insert(&layer).second) return;
  for (const auto& [attribute, sublayer] : layer.sublayers()) add_contents(sublayer.impl(), contents);
}

}  // namespace

CallFrame::CallFrame(Call* call) : outer_(std::exchange(innermost_frame, this)), call_(call) {}

CallFrame::~CallFrame() { innermost_frame = outer_; }

Call* CallFrame::current_call() { return innermost_frame != nullptr ? innermost_frame->call_ : nullptr; }

void CallFrame::note_used(const Layer& layer) {
  if (innermost_frame != nullptr) innermost_frame->used_.push_back(layer);
}

std::vector<Layer> CallFrame::used_outside(const LayerImpl& owner) const {
  std::vector<Layer> outside;
  std::unordered_set<const LayerImpl*> contents;
  if (!used_.empty()) add_contents(owner, contents);
  for (const Layer& layer : used_) {
    if (contents.contains(&layer.impl()) || layer.weights().empty()) continue;
    outside.push_back(layer);
    add_contents(layer.impl(), contents);
  }
  return outside;
}

}  // namespace kerata::nn
