#pragma once

#include <atomic>
#include "kerata/fields.h"

namespace kerata {

// For a layer that treats masks otherwise if it comes from a file of Keras 2.
class Keras2Masking {
 public:
  // It is written only where it has mattered, since Keras 3 then refuses the file.
  void describe(Fields& fields) {
    if (fields.reading() || has_applied_) fields("from_keras2", is_on_);
  }

  // To be asked only when there is a mask.
  bool applies() const {
    if (is_on_) has_applied_ = true;
    return is_on_;
  }

 private:
  bool is_on_ = false;
  mutable std::atomic<bool> has_applied_ = false;
};

}  // namespace kerata
