#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "kerata/array.h"

namespace kerata::datasets {

/// Samples and their labels. Either may be undefined where a file lacks it.
struct Examples {
  Array x;
  Array y;
};

/// For `auto [train, test] = datasets::mnist();`
struct Split {
  Examples train;
  Examples test;
};

/// Told how a download is going. `total` is 0 while it is unknown, and equals `received` in the last call.
using Progress = std::function<void(std::string_view file, std::int64_t received, std::int64_t total)>;

/// A `Progress` that draws a bar on standard error, if that is a terminal.
Progress progress_bar();

/// 60,000 and 10,000 images, as uint8 of shape (rows, 28, 28), with uint8 labels from 0 to 9.
/// Each looks in `KERATA_DATA`, in Kerata's cache and in Keras's, and then downloads into Kerata's cache.
Split mnist(const Progress& progress = progress_bar());
/// Pictures of clothes in ten classes, in the same form and from the same places.
Split fashion_mnist(const Progress& progress = progress_bar());

/// 4,000 and 1,000 of MNIST's digits, the same number of each class. They are part of the library.
Split mnist_5k();

/// Loads "mnist", "fashion-mnist" or "mnist-5k", a folder of IDX files named as MNIST's are, or an `.npz` that holds
/// `x_train`, `y_train`, `x_test` and `y_test`, or `x` and `y`. These may also be `.npy` files in a folder, and
/// a lone `.npy` is `x`. A part that is not there stays undefined.
Split load(const std::string& name_or_path, const Progress& progress = progress_bar());

}  // namespace kerata::datasets
