#include "kerata/layers/dot.h"

#include "nn/layers/checks.h"

namespace kerata {
namespace {

class DotLayer : public LayerImpl {
 public:
  DotLayer() = default;
  DotLayer(Axes axes, bool normalize) : axes_(std::move(axes)), normalize_(normalize) {}

  void describe_options(Fields& fields) override {
    if (!fields.reading() && axes_.size() == 1) {
      fields("axes", axes_[0]);  // Keras takes no list of one.
    } else {
      fields("axes", axes_);
    }
    fields("normalize", normalize_);
  }

  void check() const override {
    if (axes_.empty() || axes_.size() > 2) reject("axes must name one axis or two, found {}", axes_.size());
  }

  Tensors call(const Tensors& inputs, Call& /*call*/) const override {
    if (inputs.size() != 2) reject("expected 2 inputs, found {}", inputs.size());
    const Tensor a = vectors_along(inputs[0], axes_.front()), b = vectors_along(inputs[1], axes_.back());
    const std::int64_t rows = a.shape()[0], length = a.shape()[-1];
    if (b.shape()[0] != rows || b.shape()[-1] != length) {
      reject("expected equal sizes on the axes {} and {} and on the batch's, found {} and {}", axes_.front(),
             axes_.back(), inputs[0].shape(), inputs[1].shape());
    }
    const Shape of_a = a.shape().slice(1, a.rank() - 1), of_b = b.shape().slice(1, b.rank() - 1);
    const Tensor products = einsum(
        "bik,bjk->bij", {reshape(a, {rows, of_a.elements(), length}), reshape(b, {rows, of_b.elements(), length})});
    return {reshape(products, Shape{rows} + (of_a.rank() + of_b.rank() == 0 ? Shape{1} : of_a + of_b))};
  }

  bool takes_integers() const override { return true; }

 private:
  // With that axis last.
  Tensor vectors_along(const Tensor& x, int axis) const {
    const int place = feature_axes(x.shape(), {axis})[0];
    return moveaxis(normalize_ ? normalize(x, place) : x, place, -1);
  }

  Axes axes_;
  bool normalize_ = false;
};

const Registration<DotLayer> dot_registration{"Dot"};

}  // namespace

Dot::Dot(const AxisList& axes, const DotOptions& options)
    : Layer(std::make_shared<DotLayer>(axes.given(), options.normalize), options) {}

}  // namespace kerata
