#pragma once

#include "kerata/layers/image_options.h"
#include "nn/layers/data_format.h"

namespace kerata {

// The random numbers of one call, for a batch of (rows, height, width, channels).
class ImageDraws {
 public:
  ImageDraws(Call& call, std::int64_t rows, std::optional<std::int64_t> seed) : call_(call), rows_(rows), seed_(seed) {}

  // One for each image, in the shape (rows, 1, 1, 1).
  Tensor each(const FactorRange& range = {0, 1}) const {
    return within(range, call_.uniform({rows_, 1, 1, 1}, {.seed = seed_}));
  }
  // Whether each image is chosen, with a probability that is drawn too.
  Tensor chosen(const FactorRange& probability) const {
    const Tensor limit = each(probability);
    return each() < limit;
  }
  // -1 or 1 for each image.
  Tensor signs() const { return where(each() > 0.5, -1.0, 1.0); }
  // The same for the whole batch.
  Tensor shared(const FactorRange& range, const Shape& shape = {}) const {
    return within(range, call_.uniform(shape, {.seed = seed_, .per_row = false}));
  }
  Tensor normal(const Shape& shape) const { return call_.normal(shape, {.seed = seed_}); }
  Call& call() const { return call_; }

 private:
  static Tensor within(const FactorRange& range, const Tensor& share) {
    return share * (range.upper - range.lower) + range.lower;
  }

  Call& call_;
  std::int64_t rows_;
  std::optional<std::int64_t> seed_;
};

// What the image layers share. Each lists the options that it has.
class ImageLayer : public UnaryLayer {
 public:
  void describe_options(Fields& fields) final;
  void check() const final;
  Tensor call(const Tensor& x, Call& call) const final;

 protected:
  template <class Options>
  explicit ImageLayer(const Options& options) : layout_(options.data_format) {
    if constexpr (requires { options.seed; }) seed_ = options.seed;
    if constexpr (requires { options.value_range; }) value_range_ = options.value_range;
  }

  // `images` have their channels last.
  virtual Tensor transform(const Tensor& images, const ImageDraws& draws) const = 0;
  virtual void describe_own(Fields& /*fields*/) {}
  virtual void check_own() const {}
  virtual bool is_random() const { return true; }
  virtual bool acts_in_inference() const { return false; }
  virtual bool has_value_range() const { return true; }

  const std::optional<std::int64_t>& seed() const { return seed_; }
  const FactorRange& value_range() const { return value_range_; }
  Tensor clipped(const Tensor& images) const { return clip(images, value_range_.lower, value_range_.upper); }
  // From the value range to one from 0 to `top`, and back.
  Tensor scaled_to(double top, const Tensor& images) const;
  Tensor scaled_from(double top, const Tensor& images) const;

 private:
  ChannelLayout layout_;
  std::optional<std::int64_t> seed_;
  FactorRange value_range_{0, 255};
};

// An image layer whose amount is drawn from its option "factor", which lies from `least` to `most`.
class FactorLayer : public ImageLayer {
 protected:
  template <class Options>
  FactorLayer(const FactorRange& factor, const Options& options, double least = 0, double most = 1)
      : ImageLayer(options), factor_(factor), bounds_(least, most) {}

  void describe_own(Fields& fields) override;
  void check_own() const override;
  FactorRange factor() const;

 private:
  FactorRange factor_, bounds_;
};

// One number stands for the range from minus that, or from `least` if that is more.
FactorRange starting_at(double least, const FactorRange& range);
// Lists a range that one number starts at `least`.
void describe_range(Fields& fields, std::string_view key, FactorRange& range, double least);
void expect_within(std::string_view option, const FactorRange& range, const FactorRange& bounds);

}  // namespace kerata
