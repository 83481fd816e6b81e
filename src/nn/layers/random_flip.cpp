#include "kerata/layers/random_flip.h"

#include "nn/layers/image_layer.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class RandomFlipLayer : public ImageLayer {
 public:
  explicit RandomFlipLayer(std::string mode = "horizontal_and_vertical", const RandomFlipOptions& options = {})
      : ImageLayer(options), mode_(std::move(mode)) {}

 private:
  void describe_own(Fields& fields) override { fields("mode", mode_); }
  void check_own() const override {
    expect_one_of("mode", mode_, {"horizontal", "vertical", "horizontal_and_vertical"});
  }
  bool has_value_range() const override { return false; }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const auto maybe_flip = [&](const Tensor& x, int axis) { return where(draws.each() < 0.5, flip(x, axis), x); };
    const Tensor y = mode_ == "vertical" ? images : maybe_flip(images, 2);
    return mode_ == "horizontal" ? y : maybe_flip(y, 1);
  }

  std::string mode_;
};

const Registration<RandomFlipLayer> random_flip_registration{"RandomFlip"};

}  // namespace

RandomFlip::RandomFlip(const std::string& mode, const RandomFlipOptions& options)
    : Layer(std::make_shared<RandomFlipLayer>(mode, options), options) {}

}  // namespace kerata
