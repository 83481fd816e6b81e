#include "kerata/layers/random_flip.h"

#include "nn/layers/checks.h"
#include "nn/layers/shared_fields.h"

namespace kerata {
namespace {

class RandomFlipLayer : public UnaryLayer {
 public:
  RandomFlipLayer() = default;
  RandomFlipLayer(std::string mode, std::optional<std::int64_t> seed) : mode_(std::move(mode)), seed_(seed) {}

  void describe_options(Fields& fields) override {
    fields("mode", mode_);
    fields("seed", seed_);
    describe_data_format(fields);
    fields.ignored("bounding_box_format");
  }

  void check() const override { expect_one_of("mode", mode_, {"horizontal", "vertical", "horizontal_and_vertical"}); }

  Tensor call(const Tensor& x, Call& call) const override {
    expect_rank(x.shape(), 4);
    if (!call.training()) return x;
    const auto maybe_flip = [&](const Tensor& images, int axis) {
      return where(call.uniform({x.shape()[0], 1, 1, 1}, {.seed = seed_}) < 0.5, flip(images, axis), images);
    };
    const Tensor y = mode_ == "vertical" ? x : maybe_flip(x, 2);
    return mode_ == "horizontal" ? y : maybe_flip(y, 1);
  }

 private:
  std::string mode_ = "horizontal_and_vertical";
  std::optional<std::int64_t> seed_;
};

const Registration<RandomFlipLayer> random_flip_registration{"RandomFlip"};

}  // namespace

RandomFlip::RandomFlip(const std::string& mode, const RandomFlipOptions& options)
    : Layer(std::make_shared<RandomFlipLayer>(mode, options.seed), options) {}

}  // namespace kerata
