#include "backends/cpu/packed/chain.h"
#include <cstring>
#include "backends/cpu/products/convolution.h"
#include "core/format.h"

namespace kerata::backends::cpu::packed {
namespace {

std::int64_t result_bytes_of_pixel(const Link& link) { return link.layer.result_shape()[3] * 4; }

std::int64_t weight_bytes(const Link& link) { return link.layer.weights.defined() ? link.layer.weights.size() * 4 : 0; }

// With few rows, a product takes as long as reading its weights.
double time_of(const Link& link) {
  constexpr double kPerWeightByte = 2, kOfOneChannel = 3;
  const double work = link.layer.work();
  return link.layer.is_by_channel() ? kOfOneChannel * work
                                    : std::max(work, kPerWeightByte * static_cast<double>(weight_bytes(link)));
}

// Each task takes its own pixels of the last layer, a band at a time. An earlier layer computes only the pixels that
// the next band needs, into a buffer that keeps the rows which that band shares with the one before.
class ChainStep {
 public:
  ChainStep(StepBuilder& step, const Chain& chain) : source_(step.read(chain.front().layer.source)) {
    double time = 0;
    for (const Link& link : chain) {
      const graph::Value& residual = link.layer.residual;
      Part& part = parts_.emplace_back(link.stage, result_bytes_of_pixel(link) / 4);
      if (residual) part.residual = &link == &chain.back() ? step.read_in_order(residual) : step.read(residual);
      step.count_flops(2 * link.layer.work());
      time += time_of(link);
    }
    out_ = step.write(chain.back().layer.result());
    if (const std::optional<Place> residual = parts_.back().residual) step.allow_overwrite(out_, *residual);
    if (last().quantizer) {
      const Shape source = chain.front().layer.source_shape();
      rows_to_quantize_ = {source.slice(0, 3).elements(), source[3]};
      bytes_ = step.write_bytes(rows_to_quantize_[0] * round_up(source[3], 4));
    }
    cut_into_tasks(chain, tasks_for(time, step.lowering().threads()), step.lowering().threads());
    std::int64_t own = 0;
    for (const Part& part : parts_) own = std::max(own, part.stage->scratch_bytes);
    scratch_ = step.reserve_scratch(own);
    if (chain.size() > 1) plan_bands(step);
  }

  void operator()(const Frame& frame) const {
    if (const auto& quantizer = last().quantizer) quantize(frame, *quantizer);
    frame.for_each_task(unit_tasks_ * part_tasks_, [&](std::int64_t task, std::byte* scratch) {
      const std::int64_t share = task / unit_tasks_, parts = last().parts;
      const Interval units = units_of(task % unit_tasks_);
      if (parts_.size() > 1) return run_bands(frame, units, scratch);
      last().run(buffers_of(frame, 0, frame.at<float>(bytes_.value_or(source_)), frame.at<float>(out_)), units,
                 {parts * share / part_tasks_, parts * (share + 1) / part_tasks_}, scratch + scratch_);
    });
  }

  static constexpr std::size_t kMostLinks = 8;

 private:
  struct Part {
    std::shared_ptr<const Stage> stage;
    std::int64_t channels;  // Of its result.
    std::optional<Place> residual{};
    std::int64_t buffer = 0;  // In the scratch.
  };
  using Intervals = std::array<Interval, kMostLinks>;

  const Stage& last() const { return *parts_.back().stage; }

  // Threads share the larger of the weights and the source, so that each reads only its own of that. Tasks of a chain
  // compute the rows between them twice, and so are fewer.
  void cut_into_tasks(const Chain& chain, std::int64_t wanted, int threads) {
    unit_ = last().units_together;
    if (chain.size() > 1) {
      wanted = std::min<std::int64_t>(wanted, threads);
      for (const Link& link : chain) {
        const Shape result = link.layer.result_shape();
        if (link.stage->units == last().units && result[1] > 1) unit_ = result[2];
      }
    } else if (weight_bytes(chain[0]) > chain[0].layer.source->type.bytes()) {
      part_tasks_ = std::min(last().parts, std::min<std::int64_t>(wanted, threads));
      wanted = divide_up(std::min<std::int64_t>(wanted, threads), part_tasks_);
    }
    task_units_ = round_up(divide_up(last().units, wanted), unit_);
    unit_tasks_ = divide_up(last().units, task_units_);
  }

  Interval units_of(std::int64_t task) const {
    return {task * task_units_, std::min((task + 1) * task_units_, last().units)};
  }

  // For each layer, the pixels of its result that a band of the last one needs.
  Intervals needed_for(Interval band) const {
    Intervals needed;
    needed[parts_.size() - 1] = band;
    for (std::size_t i = parts_.size() - 1; i > 0 && needed[i].size() > 0; --i)
      needed[i - 1] = parts_[i].stage->reach(needed[i]).value_or(Interval{});
    return needed;
  }

  template <class Visit>
  void for_each_band(Interval units, const Visit& visit) const {
    for (std::int64_t begin = units.begin; begin < units.end; begin += band_)
      visit(needed_for({begin, std::min(begin + band_, units.end)}));
  }

  void plan_bands(StepBuilder& step) {
    constexpr std::int64_t kBandBytes = 192 << 10;
    std::int64_t bytes = 0;
    for (const Part& part : std::span(parts_).first(parts_.size() - 1)) bytes += part.stage->units * part.channels * 4;
    band_ = round_up(divide_up(last().units, divide_up(bytes, kBandBytes)), unit_);
    std::array<std::int64_t, kMostLinks> most{};
    for (std::int64_t task = 0; task < unit_tasks_; ++task) {
      for_each_band(units_of(task), [&](const Intervals& needed) {
        for (std::size_t i = 0; i < parts_.size(); ++i) most[i] = std::max(most[i], needed[i].size());
      });
    }
    for (std::size_t i = 0; i + 1 < parts_.size(); ++i)
      parts_[i].buffer = step.reserve_scratch(most[i] * parts_[i].channels * 4);
  }

  Buffers buffers_of(const Frame& frame, std::size_t part, const float* source, float* out) const {
    const std::optional<Place>& residual = parts_[part].residual;
    return {source, residual ? frame.at<float>(*residual) : nullptr, out, part + 1 < parts_.size()};
  }

  void run_bands(const Frame& frame, Interval units, std::byte* scratch) const {
    Intervals held;
    for_each_band(units, [&](const Intervals& needed) {
      const float* source = frame.at<float>(source_);
      for (std::size_t i = 0; i < parts_.size(); ++i) {
        const Part& part = parts_[i];
        Interval fresh = needed[i];
        auto* out = frame.at<float>(out_);
        if (i + 1 < parts_.size()) {
          auto* buffer = reinterpret_cast<float*>(scratch + part.buffer);
          if (fresh.begin >= held[i].begin && fresh.begin < held[i].end) {
            const std::int64_t kept = std::min(held[i].end, fresh.end) - fresh.begin;
            std::memmove(buffer, buffer + (fresh.begin - held[i].begin) * part.channels, kept * part.channels * 4);
            fresh.begin += kept;
          }
          held[i] = needed[i];
          out = buffer - needed[i].begin * part.channels;
        }
        if (fresh.size() > 0)
          part.stage->run(buffers_of(frame, i, source, out), fresh, {0, part.stage->parts}, scratch + scratch_);
        source = out;
      }
    });
  }

  void quantize(const Frame& frame, simd::Quantizer quantizer) const {
    const std::int64_t width = rows_to_quantize_[1];
    frame.for_each_range(rows_to_quantize_[0], divide_up(width, 4), 1,
                         [&](std::int64_t begin, std::int64_t end, std::byte*) {
                           kernels_.quantize(frame.at<float>(source_) + begin * width, end - begin, width, quantizer,
                                             frame.at<float>(bytes_.value_or(Place{})) + begin * divide_up(width, 4));
                         });
  }

  simd::PackedProducts kernels_ = simd::packed_products();
  std::vector<Part> parts_;
  Place source_, out_;
  std::optional<Place> bytes_;  // The quantized source.
  std::array<std::int64_t, 2> rows_to_quantize_{};
  std::int64_t unit_tasks_ = 1, part_tasks_ = 1, task_units_ = 0, band_ = 0, scratch_ = 0;
  std::int64_t unit_ = 1;  // Tasks and bands are multiples of it.
};

}  // namespace

bool continues(const Chain& chain, const Link& next) {
  constexpr std::int64_t kLeastBytes = 256 << 10, kMostWeightBytes = 256 << 10;
  const Link& last = chain.back();
  if (chain.size() == ChainStep::kMostLinks || !next.layer.has_private_source) return false;
  if (next.layer.source_shape()[3] != last.layer.result_shape()[3] || next.layer.source->type.bytes() < kLeastBytes)
    return false;
  std::int64_t weights = weight_bytes(next);
  for (const Link& link : chain) weights += weight_bytes(link);
  return weights <= kMostWeightBytes && last.stage->reach({0, 1}) && next.stage->reach({0, 1});
}

void lower_chain(Lowering& lowering, const Chain& chain) {
  std::vector<std::string> names;
  for (const Link& link : chain) names.push_back(fmt::format("{} {}", link.stage->name, link.layer.anchor->shape()));
  StepBuilder step(lowering, fmt::format("{} through {}", chain.front().layer.source->shape(), join(names)));
  step.finish(ChainStep(step, chain));
}

}  // namespace kerata::backends::cpu::packed
