#pragma once

#include <optional>
#include "kerata/input_scale.h"
#include "kerata/predictor.h"

namespace kerata::train {

// What the elements of one of a Predictor's inputs may be. Its checks allocate nothing unless they throw.
struct InputRule {
  bool scales(DType given) const { return scale && is_integer(given); }
  bool takes(DType given) const;

  // Refuses what Model::predict does. A row has `elements`.
  void check_values(const InputSpan& span, std::size_t elements) const;
  void check_scale(const InputSpan& span, std::size_t elements) const;

  // The elements in the model's type. A copy is good until this thread's next call. Its memory is kept, so that only a
  // larger call allocates.
  const std::byte* converted(const InputSpan& given) const;
  // The array in a type that takes() allows. It throws where that would hide a fraction, or a number too large.
  Array converted_exactly(const Array& x) const;

  std::size_t index = 0;
  DType dtype = DType::Float32;
  std::optional<std::int64_t> indices{};
  std::optional<InputScale> scale{};
};

}  // namespace kerata::train
