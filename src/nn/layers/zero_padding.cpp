#include "kerata/layers/zero_padding.h"

#include "nn/layers/data_format.h"
#include "nn/layers/margins.h"

namespace kerata {
namespace {

template <int Rank>
class ZeroPaddingLayer : public UnaryLayer {
 public:
  explicit ZeroPaddingLayer(const MarginsOfRank<Rank>& padding = 1, const DataFormatOptions& options = {})
      : padding_(padding), layout_(options.data_format) {}

  void describe_options(Fields& fields) override {
    padding_.describe(fields, "padding");
    layout_.describe(fields);
  }

  void check() const override {
    padding_.check("padding");
    layout_.check();
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    layout_.expect_spatial_rank(x.shape(), Rank);
    std::vector<PadWidth::Pair> widths(Rank + 2);
    for (int i = 0; i < Rank; ++i) widths[layout_.spatial_axis(i)] = {padding_.before(i), padding_.after(i)};
    return pad(x, widths);
  }

 private:
  AxisMargins padding_;
  ChannelLayout layout_;
};

const Registration<ZeroPaddingLayer<1>> zero_padding1d_registration{"ZeroPadding1D"};
const Registration<ZeroPaddingLayer<2>> zero_padding2d_registration{"ZeroPadding2D"};
const Registration<ZeroPaddingLayer<3>> zero_padding3d_registration{"ZeroPadding3D"};

}  // namespace

ZeroPadding1D::ZeroPadding1D(const Margins1D& padding, const DataFormatOptions& options)
    : Layer(std::make_shared<ZeroPaddingLayer<1>>(padding, options), options) {}

ZeroPadding2D::ZeroPadding2D(const Margins& padding, const DataFormatOptions& options)
    : Layer(std::make_shared<ZeroPaddingLayer<2>>(padding, options), options) {}

ZeroPadding3D::ZeroPadding3D(const Margins3D& padding, const DataFormatOptions& options)
    : Layer(std::make_shared<ZeroPaddingLayer<3>>(padding, options), options) {}

}  // namespace kerata
