#pragma once

#include <vector>

#include "kerata/layer.h"

namespace kerata::nn {

// While one lives, a layer of this thread is being built or called. So a layer that is called from inside another
// takes part in the same pass, however it is called, and the outer one learns that it holds it.
class CallFrame {
 public:
  // With no `call`, layers that are called meanwhile start a pass of their own.
  explicit CallFrame(Call* call);
  CallFrame(const CallFrame&) = delete;
  CallFrame& operator=(const CallFrame&) = delete;
  ~CallFrame();

  // The innermost call, or null.
  static Call* current_call();
  // Tells the innermost frame, if any, that `layer` was built or called from it.
  static void note_used(const Layer& layer);

  // The layers with weights that were used from this frame, and that `owner` does not contain.
  std::vector<Layer> used_outside(const LayerImpl& owner) const;

 private:
  CallFrame* outer_;
  Call* call_;
  std::vector<Layer> used_;
};

}  // namespace kerata::nn
