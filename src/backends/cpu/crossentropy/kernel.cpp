// A block of rows at a time goes through the logits, the losses and the gradients. Threads divide the classes, so each
// owns its columns of the kernel's gradient, and finds its own powers again in its cache.

#include <array>
#include <cmath>

#include "backends/cpu/crossentropy/composite.h"
#include "backends/cpu/crossentropy/strip_product.h"
#include "backends/cpu/simd/logits.h"
#include "backends/cpu/simd/packing.h"
#include "backends/cpu/steps/steps.h"
#include "core/format.h"

namespace kerata::backends::cpu {
namespace crossentropy {
namespace {

class DenseCrossentropy {
 public:
  DenseCrossentropy(StepBuilder& step, const graph::Value& node)
      : is_turned_(node->get<graph::CompositeSpec>().options[0] != 0),
        rows_(node->operands[kInput]->shape()[0]),
        depth_(node->operands[kInput]->shape()[1]),
        classes_(node->operands[kBias]->shape()[0]),
        block_rows_(even_piece(rows_, kMostBlockRows, 12)) {
    for (int i = 0; i < kOperands; ++i) in_[i] = step.read(node->operands[i]);
    std::vector<Slot> results;
    for (const graph::Type& type : graph::result_types(*node)) {
      const std::int64_t role = node->get<graph::CompositeSpec>().options[results.size() + 1];
      results.push_back(out_[role].emplace(step.write_bytes(type.bytes())).slot);
    }
    step.lowering().define_results(node, std::move(results));
    const int products = 1 + (out_[kInputGradient] ? 1 : 0) + (out_[kKernelGradient] ? 1 : 0);
    step.count_flops(2.0 * products * static_cast<double>(rows_ * depth_) * static_cast<double>(classes_));

    // Each part of the tiles has a term of the input's gradient to store.
    constexpr std::int64_t kLeastParts = 16;
    const std::int64_t threads = step.lowering().threads();
    tile_classes_ = round_up(divide_up(classes_, round_up(divide_up(classes_, kMostTileClasses), threads)), 16);
    tiles_ = divide_up(classes_, tile_classes_);
    parts_ = threads == 1 ? 1 : std::min(tiles_, round_up(kLeastParts, threads));
    // An odd number of cache lines spreads a column over all sets of a cache.
    stride_ = tile_classes_ | 16;
    turned_stride_ = round_up(block_rows_, 16) | 16;

    powers_ = step.write_bytes(tiles_ * block_rows_ * stride_ * 4);
    summaries_ = step.write_bytes(tiles_ * block_rows_ * std::int64_t{sizeof(simd::LogitsSummary)});
    shares_ = step.write_bytes(tiles_ * block_rows_ * 4);
    label_logits_ = step.write_bytes(block_rows_ * 4);
    if (out_[kInputGradient]) terms_ = step.write_bytes(parts_ * block_rows_ * depth_ * 4);
    if (out_[kKernelGradient] && !is_turned_) turned_input_ = step.write_bytes(depth_ * turned_stride_ * 4);
    panels_ = step.reserve_scratch(StripProduct::kPanelBytes);
    tile_row_ = step.reserve_scratch(tile_classes_ * 4);
  }

  void operator()(const Frame& frame) const {
    const bool has_gradients = out_[kInputGradient] || out_[kKernelGradient] || out_[kBiasGradient];
    for (Span block{0, block_rows_}; !block.empty(); block = Span{0, rows_}.part(block.end, block_rows_)) {
      frame.for_each_task(tiles_, [&](std::int64_t tile, std::byte* own) { find_powers(frame, block, tile, own); });
      frame.for_each_range(block.size(), 32 * tiles_ + depth_, 16,
                           [&](std::int64_t begin, std::int64_t end, std::byte*) {
                             for (std::int64_t row = begin; row < end; ++row) finish_row(frame, block, row);
                             if (turned_input_) turn_input(frame, block, {begin, end});
                           });
      if (!has_gradients) continue;
      frame.for_each_task(parts_, [&](std::int64_t part, std::byte* own) {
        const Span tiles{part * tiles_ / parts_, (part + 1) * tiles_ / parts_};
        for (std::int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
          add_gradients(frame, block, tile, part, tile > tiles.begin, own);
        }
      });
      if (terms_) add_up_terms(frame, block);
    }
  }

 private:
  static constexpr std::int64_t kMostBlockRows = 528, kMostTileClasses = 256;

  Span classes_of(std::int64_t tile) const { return Span{0, classes_}.part(tile * tile_classes_, tile_classes_); }
  float* powers_of(const Frame& frame, std::int64_t tile) const {
    return frame.at<float>(powers_) + tile * block_rows_ * stride_;
  }
  Factor input_of(const Frame& frame, Span block) const {
    return {frame.at<float>(in_[kInput]) + block.begin * depth_, block.size(), depth_, depth_};
  }
  // (depth, the tile's classes), or nothing beyond the last tile.
  Factor kernel_of(const Frame& frame, std::int64_t tile) const {
    const Span classes = classes_of(tile);
    if (classes.empty()) return {};
    return {frame.at<float>(in_[kKernel]) + classes.begin * (is_turned_ ? depth_ : 1), depth_, classes.size(),
            is_turned_ ? depth_ : classes_, is_turned_};
  }
  // Where the row's label is among these classes.
  std::optional<std::int64_t> label_among(const Frame& frame, std::int64_t row, Span classes) const {
    const std::int64_t label = frame.at<std::int32_t>(in_[kLabels])[row];
    return label >= classes.begin && label < classes.end ? std::optional(label - classes.begin) : std::nullopt;
  }

  void find_powers(const Frame& frame, Span block, std::int64_t tile, std::byte* scratch) const {
    const Span classes = classes_of(tile);
    auto* bias = reinterpret_cast<float*>(scratch + tile_row_);
    std::copy_n(frame.at<float>(in_[kBias]) + classes.begin, classes.size(), bias);
    float* all_logits = powers_of(frame, tile);
    auto* summaries = frame.at<simd::LogitsSummary>(summaries_) + tile * block_rows_;
    const auto exponentiate = [&](Span rows) {
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        float* logits = all_logits + row * stride_;
        if (const auto at = label_among(frame, block.begin + row, classes)) {
          frame.at<float>(label_logits_)[row] = logits[*at] + bias[*at];
        }
        summaries[row] = kernels_.exponentiate(logits, bias, classes.size(), out_[kBestClasses].has_value());
      }
    };
    StripProduct{input_of(frame, block), kernel_of(frame, tile), all_logits, stride_, false, kernel_of(frame, tile + 1)}
        .run(direct_, reinterpret_cast<float*>(scratch + panels_), [](Span) {}, exponentiate);
  }

  // From the tiles' summaries to the row's results, and to what makes each tile's powers probabilities.
  void finish_row(const Frame& frame, Span block, std::int64_t row) const {
    const auto* summaries = frame.at<simd::LogitsSummary>(summaries_) + row;
    float* shares = frame.at<float>(shares_) + row;
    const std::int64_t end = tiles_ * block_rows_;
    std::int64_t best = 0;
    for (std::int64_t i = 0; i < end && !summaries[best].has_nan; i += block_rows_) {
      if (summaries[i].has_nan || summaries[i].peak > summaries[best].peak) best = i;
    }
    const float peak = summaries[best].peak;
    float total = 0;
    for (std::int64_t i = 0; i < end; i += block_rows_) {
      total += summaries[i].total * (shares[i] = std::exp(summaries[i].peak - peak));
    }
    for (std::int64_t i = 0; i < end; i += block_rows_) shares[i] /= total;

    if (out_[kLosses]) {
      const bool has_label = label_among(frame, block.begin + row, {0, classes_}).has_value();
      const float shifted = has_label ? frame.at<float>(label_logits_)[row] - peak : 0;
      // A NaN stays, as the first operand.
      frame.at<float>(*out_[kLosses])[block.begin + row] =
          -std::max(shifted - std::log(total), *frame.at<float>(in_[kFloor]));
    }
    if (out_[kBestClasses]) {
      frame.at<std::int32_t>(*out_[kBestClasses])[block.begin + row] =
          static_cast<std::int32_t>(best / block_rows_ * tile_classes_ + summaries[best].best);
    }
  }

  void turn_input(const Frame& frame, Span block, Span rows) const {
    std::array<const float*, kMostBlockRows> starts;
    for (std::int64_t i = 0; i < rows.size(); ++i) starts[i] = input_of(frame, block).at(rows.begin + i, 0);
    packing_.transpose(starts.data(), rows.size(), depth_, frame.at<float>(*turned_input_) + rows.begin,
                       turned_stride_);
  }

  // Turns these rows' powers into the gradients of their logits, and adds those to `sums`.
  void to_gradients(const Frame& frame, Span block, std::int64_t tile, Span rows, float* sums) const {
    const Span classes = classes_of(tile);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      float* powers = powers_of(frame, tile) + row * stride_;
      const float share = frame.at<float>(shares_)[tile * block_rows_ + row];
      const float given = frame.at<float>(in_[kGiven])[block.begin + row];
      const auto at = label_among(frame, block.begin + row, classes);
      const float label_power = at ? std::exchange(powers[*at], 0.0F) : 0;
      kernels_.scale(powers, classes.size(), share * given, sums);
      if (at) sums[*at] += powers[*at] = (label_power * share - 1) * given;
    }
  }

  void add_gradients(const Frame& frame, Span block, std::int64_t tile, std::int64_t part, bool has_term,
                     std::byte* scratch) const {
    const Span classes = classes_of(tile);
    auto *sums = reinterpret_cast<float*>(scratch + tile_row_), *panels = reinterpret_cast<float*>(scratch + panels_);
    std::fill_n(sums, tile_classes_, 0.0F);
    const Factor gradients{powers_of(frame, tile), block.size(), classes.size(), stride_};
    const auto prepare = [&](Span rows) { to_gradients(frame, block, tile, rows, sums); };
    const auto nothing = [](Span) {};
    if (terms_) {
      float* term = frame.at<float>(*terms_) + part * block_rows_ * depth_;
      StripProduct{gradients, kernel_of(frame, tile).transpose(), term, depth_, has_term}.run(direct_, panels, prepare,
                                                                                              nothing);
    } else {
      prepare({0, block.size()});
    }

    const bool adds = block.begin > 0;
    if (out_[kKernelGradient]) {
      float* out = frame.at<float>(*out_[kKernelGradient]);
      const Factor next = terms_ ? kernel_of(frame, tile + 1) : Factor{};
      StripProduct product;
      if (is_turned_) {
        product = {gradients.transpose(), input_of(frame, block), out + classes.begin * depth_, depth_, adds, next};
      } else {
        const Factor turned_input{frame.at<float>(*turned_input_), depth_, block.size(), turned_stride_};
        product = {turned_input, gradients, out + classes.begin, classes_, adds, next};
      }
      product.run(direct_, panels, nothing, nothing);
    }
    if (out_[kBiasGradient]) {
      float* out = frame.at<float>(*out_[kBiasGradient]) + classes.begin;
      for (std::int64_t i = 0; i < classes.size(); ++i) out[i] = adds ? out[i] + sums[i] : sums[i];
    }
  }

  void add_up_terms(const Frame& frame, Span block) const {
    float* out = frame.at<float>(*out_[kInputGradient]) + block.begin * depth_;
    frame.for_each_range(block.size() * depth_, parts_, 16, [&](std::int64_t begin, std::int64_t end, std::byte*) {
      kernels_.add_up(frame.at<float>(*terms_) + begin, parts_, block_rows_ * depth_, end - begin, out + begin);
    });
  }

  bool is_turned_;
  std::int64_t rows_, depth_, classes_, block_rows_;
  std::int64_t tile_classes_ = 0, tiles_ = 0, parts_ = 0, stride_ = 0, turned_stride_ = 0;
  std::array<Place, kOperands> in_;
  std::array<std::optional<Place>, kRoles> out_;
  // Of one block. The first three are by tile, and then by row.
  Place powers_, summaries_, shares_, label_logits_;
  std::optional<Place> terms_, turned_input_;
  std::int64_t panels_ = 0, tile_row_ = 0;

  simd::Direct direct_ = simd::direct();
  simd::Packing packing_ = simd::packing();
  simd::Logits kernels_ = simd::logits();
};

void lower(Lowering& lowering, const Group& group) {
  const graph::Values& in = group.anchor->operands;
  StepBuilder step(lowering, fmt::format("{} {} {}", kName, in[kInput]->shape(), in[kKernel]->shape()));
  step.finish(DenseCrossentropy(step, group.anchor));
}

}  // namespace
}  // namespace crossentropy

extern const Kernel kDenseCrossentropyKernel{.lower = crossentropy::lower, .supports = crossentropy::is_well_formed};

}  // namespace kerata::backends::cpu
