#include "nn/fixed_batch.h"

#include <utility>

namespace kerata::nn {
namespace {

thread_local const FixedBatch* innermost_batch = nullptr;

std::int64_t first_batch_size(const Shapes& inputs) {
  return inputs.empty() || inputs.front().rank() == 0 ? kAnySize : inputs.front()[0];
}

}  // namespace

FixedBatch::FixedBatch(const Shapes& inputs)
    : outer_(std::exchange(innermost_batch, this)),
      size_(outer_ != nullptr ? outer_->size_ : first_batch_size(inputs)),
      is_probing_(outer_ != nullptr && outer_->is_probing_) {}

// A Sequential that is built from the shape of a whole data set must not take that for the batch's.
FixedBatch::FixedBatch(const Connection& connection)
    : outer_(std::exchange(innermost_batch, this)),
      size_(outer_ != nullptr && outer_->is_probing_ ? outer_->size_ : connection.batch_size),
      is_probing_(true) {}

FixedBatch::~FixedBatch() { innermost_batch = outer_; }

std::int64_t FixedBatch::size() { return innermost_batch != nullptr ? innermost_batch->size_ : kAnySize; }

bool FixedBatch::is_probing() { return innermost_batch != nullptr && innermost_batch->is_probing_; }

}  // namespace kerata::nn
