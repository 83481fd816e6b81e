#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kerata::jobs {

struct Reading {
  double epoch = 0;  // How many are done.
  std::string name;
  double value = 0;
};

// The finite values in lines such as "Epoch 2/5 - 40/40 - 1.2s - loss: 0.31 - accuracy: 0.9", which `fit` prints.
std::vector<Reading> readings_in(std::string_view log);

}  // namespace kerata::jobs
