#pragma once

#include <functional>

#include "kerata/model.h"

namespace kerata {

/// Runs `work` in the first process alone, where it may read or save the model even if that is sharded. Every process
/// must call this: the others hand over their parts, one variable at a time, until `work` is done.
void on_first_rank(const Model& model, const std::function<void()>& work);

}  // namespace kerata
