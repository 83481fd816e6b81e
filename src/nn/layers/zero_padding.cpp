#include "kerata/layers/zero_padding.h"

#include "nn/layers/checks.h"
#include "nn/layers/shared_fields.h"

namespace kerata {
namespace {

class ZeroPadding2DLayer : public UnaryLayer {
 public:
  explicit ZeroPadding2DLayer(const Margins& margins = 1)
      : padding_{{margins.rows[0], margins.rows[1]}, {margins.columns[0], margins.columns[1]}} {}

  void describe_options(Fields& fields) override {
    fields("padding", padding_);
    // One number stands for a pair of equals.
    if (padding_.size() == 1) padding_.push_back(padding_[0]);
    for (auto& ends : padding_) {
      if (ends.size() == 1) ends.push_back(ends[0]);
    }
    describe_data_format(fields);
  }

  void check() const override {
    const auto expect_pair = [&](const auto& list) {
      if (list.size() != 2) {
        reject("padding must be a number, a pair or two pairs, found {}", to_config(padding_).dump());
      }
    };
    expect_pair(padding_);
    for (const auto& ends : padding_) {
      expect_pair(ends);
      for (const std::int64_t size : ends) {
        if (size != 0) expect_size("padding that is not 0", size);
      }
    }
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    expect_rank(x.shape(), 4);
    return pad(x, {{0, 0}, {padding_[0][0], padding_[0][1]}, {padding_[1][0], padding_[1][1]}, {0, 0}});
  }

 private:
  std::vector<std::vector<std::int64_t>> padding_;
};

const Registration<ZeroPadding2DLayer> zero_padding2d_registration{"ZeroPadding2D"};

}  // namespace

ZeroPadding2D::ZeroPadding2D(const Margins& padding, const LayerOptions& options)
    : Layer(std::make_shared<ZeroPadding2DLayer>(padding), options) {}

}  // namespace kerata
