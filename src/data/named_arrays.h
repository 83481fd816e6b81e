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
};

// Puts each array where its name says. Names are checked before any is read. Throws if a part's rows disagree.
datasets::Split split_by_name(const std::vector<NamedArray>& arrays, datasets::OtherArrays others = {});

}  // namespace kerata::data
