#pragma once

#include <map>
#include <vector>

#include "kerata/input_scale.h"

namespace kerata::train {

struct Layout;

// By the number of the input.
using InputScales = std::map<std::size_t, InputScale>;

// What each input's integers are divided by, where they do not bring a divisor of their own.
std::vector<float> input_divisors(const Model& model);

// Throws an InputError if `x` holds floats that lack the scale of this input, or integers that are too large for it.
// Its rows count from `first_row`.
void check_scaled(const Model& model, std::size_t input, const Array& x, std::string_view what, std::int64_t first_row);
void check_scaled(const InputScale& scale, std::span<const std::byte> bytes, DType dtype, std::size_t row_elements,
                  std::string_view what, std::int64_t first_row);

// For a model's file. Null if the model has none.
Config input_scales_to_config(const Model& model);
// Replaces all that the model has.
void set_input_scales(const Model& model, const Config& saved);

// Gives a model the scales of the data that it is about to train on. They are taken back unless the training begins.
class NewInputScales {
 public:
  NewInputScales(const Model& model, const Layout& layout, const Dataset& batches);
  NewInputScales(const NewInputScales&) = delete;
  NewInputScales& operator=(const NewInputScales&) = delete;
  ~NewInputScales();

  void keep() { earlier_.reset(); }

 private:
  InputScales& scales_;
  std::optional<InputScales> earlier_;
};

}  // namespace kerata::train
