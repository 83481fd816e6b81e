#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "kerata/array.h"

namespace kerata::datasets {

/// Samples, their labels and their weights. Each may be undefined where a file lacks it.
struct Examples {
  Array x;
  Array y;
  Array sample_weight{};

  /// For `auto [x, y] = examples;`
  template <std::size_t Index>
  Array& get() {
    return Index == 0 ? x : y;
  }
  template <std::size_t Index>
  const Array& get() const {
    return Index == 0 ? x : y;
  }
};

/// The parts of a data set. One that it lacks has no `x`.
struct Split {
  Examples train;
  Examples test;
  Examples validation{};

  /// For `auto [train, test] = datasets::mnist();`
  template <std::size_t Index>
  Examples& get() {
    return Index == 0 ? train : test;
  }
  template <std::size_t Index>
  const Examples& get() const {
    return Index == 0 ? train : test;
  }
};

enum class Part { Train, Validation, Test };

/// What the name of a file, a folder or an array says about the part that it holds.
struct PartName {
  Part part = Part::Train;
  bool says_only_that = false;  ///< As "Train", "test_set" and "val2017" do, and "bullet_train" does not.
};

/// Finds a word such as "train", "val", "dev" or "test" in a name, in any case. Of several, the last counts.
std::optional<PartName> part_in_name(std::string_view name);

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

/// What becomes of an array whose name gives it no place: an `InputError`, or a warning.
enum class OtherArrays { Refuse, Skip };

/// Loads "mnist", "fashion-mnist" or "mnist-5k", a folder of IDX files named as MNIST's are, or an `.npz` that holds
/// `x`, `y` and `sample_weight`, each alone or with its part, as in `x_train`, `Y_val` or `test_labels`. These may also
/// be `.npy` files in a folder, and a lone `.npy` is `x`.
Split load(const std::string& name_or_path, const Progress& progress = progress_bar(),
           OtherArrays others = OtherArrays::Refuse);

}  // namespace kerata::datasets

/// @cond
template <>
struct std::tuple_size<kerata::datasets::Examples> : std::integral_constant<std::size_t, 2> {};
template <std::size_t Index>
struct std::tuple_element<Index, kerata::datasets::Examples> : std::type_identity<kerata::Array> {};
template <>
struct std::tuple_size<kerata::datasets::Split> : std::integral_constant<std::size_t, 2> {};
template <std::size_t Index>
struct std::tuple_element<Index, kerata::datasets::Split> : std::type_identity<kerata::datasets::Examples> {};
/// @endcond
