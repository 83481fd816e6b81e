#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kerata/datasets.h"

namespace kerata::data {

struct NamedArray {
  std::string name;        // Such as "X_test".
  std::string shown_name;  // Such as "X_test.npy", for a message that asks to rename it.
  std::function<Array()> read;
  std::function<Shape()> read_shape;  // Throws an InputError unless the array holds numbers.
};

// Puts each array where its name says. Throws if a part's rows disagree, or if an array that has no place may be data
// to train on.
datasets::Split split_by_name(const std::vector<NamedArray>& arrays, datasets::OtherArrays others = {});

}  // namespace kerata::data
