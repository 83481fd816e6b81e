#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

#include <optional>
#include <string>
#include "kerata/model.h"
#include "kerata/table_encoding.h"

namespace kerata {

/// The caller's elements, of any type that an `Array` can hold. It is made from a vector, an array or a span.
template <class Byte>
struct ElementSpan {
  template <std::ranges::contiguous_range Range,
            class T = std::remove_reference_t<std::ranges::range_reference_t<Range>>>
    requires Element<std::remove_const_t<T>> && (std::is_const_v<Byte> || !std::is_const_v<T>)
  ElementSpan(Range&& elements)
      : ElementSpan({reinterpret_cast<Byte*>(std::ranges::data(elements)), std::ranges::size(elements) * sizeof(T)},
                    dtype_of<std::remove_const_t<T>>) {}
  ElementSpan(std::span<Byte> bytes, DType dtype) : bytes(bytes), dtype(dtype) {}

  std::span<Byte> bytes;
  DType dtype;
};

using InputSpan = ElementSpan<const std::byte>;
using OutputSpan = ElementSpan<std::byte>;

struct PredictorOptions {
  /// The most rows that are computed at once. A call may bring any number.
  std::int64_t batch_size = 32;
  /// How many calls at once to prepare for; by default one a thread of `num_threads()`, up to 8. A call that finds
  /// all of those in progress prepares for one more, which allocates.
  int callers = 0;
  /// The shape of a row of each input, to fix sizes that the model leaves open. A `kAnySize` stays open.
  Shapes input_shapes{};
  /// How many threads one call may use; 0 stands for `num_threads()`. While they serve one call, others compute alone.
  int threads = 1;
  /// Where sizes are open: how many compiled programs each caller keeps. The one that was used longest ago goes first.
  std::int64_t kept_programs = 256;
  /// Rows of each input like those to come, a few hundred at best. With these, large Dense layers and convolutions
  /// compute in int8, and `int8_report` tells the error.
  Arrays int8_samples{};
};

/// How the outputs in int8 differ from those in float32, on the samples.
struct Int8Report {
  std::int64_t layers = 0;  ///< How many compute in int8.
  double largest_error = 0;
  double relative_error = 0;  ///< The root mean square of the errors, over that of the outputs.
  /// How often the largest element along an output's last axis is another, or a lone probability or logit changes
  /// sides: from 0 to 1.
  double changed_classes = 0;
};

/// A model's predictions on the CPU, for serving. It keeps the weights as they were when it was made.
/// Any number of threads may call it at once. Copies are cheap.
class Predictor {
 public:
  /// What one row of an input or an output is. A size that is open, or follows from one, is `kAnySize`.
  struct Row {
    Shape shape;
    DType dtype = DType::Float32;
    std::string name{};
  };
  /// A value for each `kAnySize` of `inputs()`, in order, or one for all.
  struct Sizes : std::span<const std::int64_t> {
    using std::span<const std::int64_t>::span;
    Sizes(std::initializer_list<std::int64_t> sizes) : std::span<const std::int64_t>(sizes.begin(), sizes.size()) {}
  };

  /// No other thread may use the model meanwhile.
  explicit Predictor(const Model& model, const PredictorOptions& options = {});
  /// Reads any file that `load_model` does, or one that `keras_kerata.export` wrote.
  explicit Predictor(const std::filesystem::path& path, const PredictorOptions& options = {});

  /// One for each of the model's inputs or outputs, in order.
  const std::vector<Row>& inputs() const;
  const std::vector<Row>& outputs() const;
  /// The outputs at these open sizes.
  std::vector<Row> outputs(Sizes sizes) const;

  /// Writes to `y` one row for each row in `x`. Each must have the type that the model has, and they must not overlap.
  /// An input that has an `InputScale` may also be integers, to which that is applied. One of int8 or of 16 bits may
  /// also be int32 or float32, which is converted.
  /// It takes no lock and allocates nothing, but for the cases that docs/serving.md lists.
  void predict(InputSpan x, OutputSpan y, Sizes sizes = {}) const { predict_all({&x, 1}, {&y, 1}, sizes); }
  /// The same, for any number of inputs and outputs.
  void predict_all(std::span<const InputSpan> x, std::span<const OutputSpan> y, Sizes sizes = {}) const;
  void predict_all(std::initializer_list<InputSpan> x, std::initializer_list<OutputSpan> y, Sizes sizes = {}) const {
    predict_all(std::span(x), std::span(y), sizes);
  }

  /// These convert the inputs to the model's types, and allocate the results.
  Array predict(const Arrays& x) const;
  Arrays predict_all(const Arrays& x) const;

  /// For a model that was trained on a table: one raw row, as `TableEncoding::encode_row` takes it.
  RowPrediction predict_row(const std::vector<NamedCell>& cells, const TableOptions& options = {}) const;

  /// Empty unless it was given `int8_samples`.
  const std::optional<Int8Report>& int8_report() const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace kerata
