#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "kerata/array.h"

namespace kerata {

namespace tensor {
class Symbolic;
}  // namespace tensor

/// The function that made probabilities of logits.
enum class Link {
  Unknown,  ///< A cross-entropy takes it for the one that it expects.
  Softmax,  ///< Over the last axis.
  Sigmoid,
};

/// An array on a device or, while `function`, `grad` or a model traces, a node of the graph being built.
/// It never changes, and is cheap to copy. The operations are in ops.h; given a `Symbol`, they give one too.
class Tensor {
 public:
  /// No tensor at all; see `defined`.
  Tensor() = default;
  Tensor(const Array& array);
  /// A scalar that takes the type of the tensor it meets, as a Python number does.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Tensor(Number value)
      : Tensor(number(static_cast<double>(value), std::is_floating_point_v<Number> ? DType::Float32
                                                  : std::is_same_v<Number, bool>   ? DType::Bool
                                                                                   : DType::Int32)) {}

  bool defined() const { return data_ != nullptr; }
  const Shape& shape() const;
  DType dtype() const;
  int rank() const { return shape().rank(); }

  /// Where the values are, such as "/TPU:0".
  std::string device() const;
  /// The values, once they are computed. A traced tensor has them only if it depends on no argument or variable.
  Array to_array() const;
  /// The only element, once it is computed.
  double item() const { return to_array().item(); }

  /// Keras's mask: bool, over the leading axes, and false where a sequence is padding. Undefined if there is none.
  /// Layers and losses honour it; operations drop it.
  Tensor mask() const;
  /// The same values, with this mask.
  Tensor with_mask(const Tensor& mask) const;

  /// If this came from `softmax` or `sigmoid`, and was at most reshaped, what went in. Otherwise undefined.
  Tensor logits() const;
  /// Which of the two it was.
  Link link() const;
  /// The same values, marked as the probabilities of `logits`, from which a cross-entropy is then computed.
  Tensor with_logits(const Tensor& logits, Link link = Link::Unknown) const;

  /// For the library's own use.
  struct Data;
  explicit Tensor(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  const Data& data() const;
  /// Null unless this is a `Symbol`, which has no data.
  const tensor::Symbolic* symbolic() const;
  const std::shared_ptr<const Data>& shared_data() const { return data_; }

 private:
  struct Notes;

  static Tensor number(double value, DType dtype);

  std::shared_ptr<const Data> data_;
  std::shared_ptr<const Notes> notes_;
};

using Tensors = std::vector<Tensor>;

}  // namespace kerata
