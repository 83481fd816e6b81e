#include "kerata/layers/cropping.h"

#include "core/format.h"
#include "nn/layers/data_format.h"
#include "nn/layers/margins.h"

namespace kerata {
namespace {

template <int Rank>
class CroppingLayer : public UnaryLayer {
 public:
  // In Keras, Cropping2D alone removes nothing by default, and Cropping1D alone has no `data_format`.
  explicit CroppingLayer(const MarginsOfRank<Rank>& cropping = Rank == 2 ? 0 : 1, const DataFormatOptions& options = {})
      : cropping_(cropping), layout_(options.data_format) {}

  void describe_options(Fields& fields) override {
    cropping_.describe(fields, "cropping");
    if (Rank > 1) layout_.describe(fields);
  }

  void check() const override {
    cropping_.check("cropping");
    layout_.check();
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    layout_.expect_spatial_rank(x.shape(), Rank);
    Tensor y = x;
    for (int i = 0; i < Rank; ++i) {
      const int axis = layout_.spatial_axis(i);
      const std::int64_t start = cropping_.before(i), stop = x.shape()[axis] - cropping_.after(i);
      if (start >= stop) {
        reject("cropping {} and {} leaves nothing of axis {} of {}", start, cropping_.after(i), axis,
               x.shape().with(0, kAnySize));
      }
      y = slice(y, axis, start, stop);
    }
    return y.with_mask({});
  }

 private:
  AxisMargins cropping_;
  ChannelLayout layout_;
};

const Registration<CroppingLayer<1>> cropping1d_registration{"Cropping1D"};
const Registration<CroppingLayer<2>> cropping2d_registration{"Cropping2D"};
const Registration<CroppingLayer<3>> cropping3d_registration{"Cropping3D"};

}  // namespace

Cropping1D::Cropping1D(const Margins1D& cropping, const LayerOptions& options)
    : Layer(std::make_shared<CroppingLayer<1>>(cropping), options) {}

Cropping2D::Cropping2D(const Margins& cropping, const DataFormatOptions& options)
    : Layer(std::make_shared<CroppingLayer<2>>(cropping, options), options) {}

Cropping3D::Cropping3D(const Margins3D& cropping, const DataFormatOptions& options)
    : Layer(std::make_shared<CroppingLayer<3>>(cropping, options), options) {}

}  // namespace kerata
