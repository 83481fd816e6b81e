#pragma once

// What the manual's fragments of C++ may use without declaring it.

#include <array>
#include <atomic>
#include <iostream>

#include "kerata/kerata.h"

namespace manual {

using namespace kerata;

extern Model model;
extern datasets::Examples train, test;
extern Array x, y;
extern Tensor a, b;
extern Dataset dataset, batches;
extern Strategy strategy;
extern Optimizer optimizer;
extern Loss loss;
extern Weights weights;
extern std::int64_t epoch, seed, pass;

void use(const Array& x, const Array& y);
Batch load_hour(std::int64_t day, int hour);
std::array<float, 57> read_request();

}  // namespace manual
