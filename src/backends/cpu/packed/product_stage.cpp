#include <bit>
#include "backends/cpu/packed/panels.h"

namespace kerata::backends::cpu::packed {
namespace {

// Pixels are read where they lie, through a table of addresses. A block of them stays in the cache while the panels
// pass by in the order of their memory, so a few rows cost no more than reading the weights.
class ProductStage final : public Stage {
 public:
  ProductStage(const Layer& layer, const Context& context)
      : axes_(phase_axes(layer)), weights_(layer), cut_(weights_.filters, kernels_), finish_(layer.finish) {
    if (const auto range = context.store->range_before(layer.weights)) quantizer = quantizer_for(*range);
    name = quantizer ? "int8 product" : "product";
    words_ = divide_up(weights_.channels, quantizer ? 4 : 1);
    units = layer.result_shape()[0] * axes_[0].grid * axes_[1].grid;
    parts = cut_.count();
    units_together = kTileRows;
    is_plain_ = std::ranges::all_of(axes_, [](const PhaseAxis& axis) {
      const std::vector<PhaseAxis::Tap>& taps = axis.phases[0].taps;
      return axis.source_step * axis.result_step == 1 && axis.source == axis.result && taps.size() == 1 &&
             taps[0].offset == 0;
    });
    for (const PhaseAxis::Phase& down : axes_[0].phases) {
      for (const PhaseAxis::Phase& across : axes_[1].phases) add_phase(layer, context, down, across);
    }
    if (layer.anchor->op != graph::Op::ConvInputGrad) shapes_ = {layer.source_shape(), layer.result_shape()};
    fetches_out_ = layer.anchor->type.bytes() > kCachedBytes;
    plan_blocks();
  }

  void run(const Buffers& buffers, Interval places, Interval panels, std::byte* scratch) const override {
    const std::int64_t block = even_piece(places.size(), block_, kTileRows);
    for (std::int64_t begin = places.begin; begin < places.end; begin += block) {
      for (const Phase& phase : phases_) {
        const std::int64_t height =
            list_rows(phase, buffers.source, {begin, std::min(begin + block, places.end)}, scratch);
        for (std::int64_t panel = panels.begin; panel < panels.end && height > 0; ++panel)
          multiply(phase, buffers, height, panel, begin == places.begin || is_large_, scratch);
      }
    }
  }

  std::optional<Interval> reach(Interval pixels) const override {
    if (shapes_.empty() || quantizer) return std::nullopt;
    if (is_plain_) return pixels;
    const std::vector<PhaseAxis::Tap>& taps = axes_[0].phases[0].taps;
    return rows_reached(pixels, shapes_[0], shapes_[1], taps.back().offset - taps.front().offset + 1,
                        axes_[0].source_step, -taps.front().offset);
  }

 private:
  static constexpr std::int64_t kTileRows = 24;

  struct Phase {
    std::int64_t first_y, first_x;
    std::vector<std::array<std::int64_t, 2>> segments{};  // Their offsets in the source.
    std::int64_t run = 1;                                 // The pixels side by side in each.
    Panels panels{};
  };

  // Taps side by side are one segment, unless that would take many copies at the edges.
  bool joins_taps(const std::vector<PhaseAxis::Tap>& taps) const {
    constexpr std::int64_t kShortSegment = 16;
    if (taps.empty() || taps.back().offset - taps.front().offset + 1 != std::ssize(taps)) return false;
    const PhaseAxis& axis = axes_[1];
    return words_ < kShortSegment ||
           (taps.front().offset >= 0 && (axis.grid - 1) * axis.source_step + taps.back().offset < axis.source);
  }

  void add_phase(const Layer& layer, const Context& context, const PhaseAxis::Phase& down,
                 const PhaseAxis::Phase& across) {
    Phase& phase = phases_.emplace_back(down.first, across.first);
    if (joins_taps(across.taps)) phase.run = std::ssize(across.taps);
    std::vector<std::int64_t> taps;
    for (const PhaseAxis::Tap& y : down.taps) {
      for (const PhaseAxis::Tap& x : across.taps) {
        if (std::ssize(taps) % phase.run == 0) phase.segments.push_back({y.offset, x.offset});
        taps.push_back(y.index * weights_.taps_across + x.index);
      }
    }
    phase.panels = pack_panels(layer, context, taps, cut_, quantizer);
  }

  void plan_blocks() {
    constexpr std::int64_t kBlockWords = 32 << 10, kLeastBlock = 96, kMostBlock = 192;
    std::int64_t segments = 0, run = 1, taps = 0;
    for (const Phase& phase : phases_) {
      segments = std::max(segments, std::ssize(phase.segments));
      run = std::max(run, phase.run);
      taps += std::ssize(phase.segments) * phase.run;
    }
    is_large_ = taps * words_ * weights_.filters * 4 > kCachedBytes / 2;
    block_ = std::clamp(kBlockWords / words_, kLeastBlock, kMostBlock);
    const std::int64_t rows = std::min(block_ + kTileRows, units);
    const std::uint32_t zero = quantizer ? static_cast<std::uint32_t>(quantizer->zero) * 0x01010101U : 0;
    padding_.assign(run * words_, std::bit_cast<float>(zero));
    table_ = reserve(rows * segments * std::int64_t{sizeof(float*)});
    offsets_ = reserve(rows * std::int64_t{sizeof(std::int64_t)});
    partials_ = reserve(rows * kernels_.panel_width * 4);
    edges_ = reserve(run > 1 ? rows * segments * run * words_ * 4 : 0);
  }

  // Calls `visit(image, y, first x, end x)` for each row of the grid that has results in this phase.
  template <class Visit>
  void for_each_row(const Phase& phase, Interval places, const Visit& visit) const {
    const auto& [down, across] = axes_;
    const std::int64_t width = divide_up(across.result - phase.first_x, across.result_step);
    std::int64_t row = places.begin / across.grid, image = row / down.grid, y = row % down.grid;
    for (std::int64_t first = row * across.grid; first < places.end; first += across.grid) {
      const std::int64_t begin = std::max<std::int64_t>(places.begin - first, 0),
                         end = std::min(places.end - first, width);
      if (begin < end && y * down.result_step + phase.first_y < down.result) visit(image, y, begin, end);
      y = y + 1 < down.grid ? y + 1 : 0;
      image += y == 0 ? 1 : 0;
    }
  }

  // Fills the tables of a block, and returns how many rows it has.
  std::int64_t list_rows(const Phase& phase, const float* source, Interval places, std::byte* scratch) const {
    auto* rows = reinterpret_cast<const float**>(scratch + table_);
    auto* offsets = reinterpret_cast<std::int64_t*>(scratch + offsets_);
    const std::int64_t filters = weights_.filters, words = words_;
    std::int64_t height = 0;
    if (is_plain_) {
      for (std::int64_t pixel = places.begin; pixel < places.end; ++pixel, ++height) {
        rows[height] = source + pixel * words;
        offsets[height] = pixel * filters;
      }
      return height;
    }
    const PhaseAxis &down = axes_[0], &across = axes_[1];
    for_each_row(phase, places, [&](std::int64_t image, std::int64_t y, std::int64_t begin, std::int64_t end) {
      const std::int64_t first =
          (image * down.result + y * down.result_step + phase.first_y) * across.result + phase.first_x;
      for (std::int64_t x = begin; x < end; ++x) offsets[height++] = (first + x * across.result_step) * filters;
    });
    auto* edge = reinterpret_cast<float*>(scratch + edges_);
    const std::int64_t step = across.source_step, width = across.source, run = phase.run;
    for (const std::array<std::int64_t, 2>& offset : phase.segments) {
      for_each_row(phase, places, [&](std::int64_t image, std::int64_t y, std::int64_t begin, std::int64_t end) {
        y = y * down.source_step + offset[0];
        if (y < 0 || y >= down.source) {
          rows = std::fill_n(rows, end - begin, padding_.data());
          return;
        }
        const float* line = source + (image * down.source + y) * width * words;
        for (std::int64_t x = begin * step + offset[1], last = end * step + offset[1]; x < last; x += step)
          *rows++ = x >= 0 && x + run <= width ? line + x * words : at_edge(line, x, run, edge);
      });
    }
    return height;
  }

  // A run of pixels that is not all in its row.
  const float* at_edge(const float* line, std::int64_t x, std::int64_t run, float*& edge) const {
    const std::int64_t begin = std::max<std::int64_t>(x, 0), end = std::min(x + run, axes_[1].source);
    if (begin >= end) return padding_.data();
    std::copy_n(padding_.data(), run * words_, edge);
    std::copy(line + begin * words_, line + end * words_, edge + (begin - x) * words_);
    return std::exchange(edge, edge + run * words_);
  }

  // A stretch of the panel at a time, which stays near the core for all rows.
  void multiply(const Phase& phase, const Buffers& buffers, std::int64_t height, std::int64_t panel, bool fetches,
                std::byte* scratch) const {
    const std::int64_t first = cut_.first(panel), width = cut_.padded_width(panel);
    const std::int64_t segments = std::ssize(phase.segments), depth = phase.run * words_;
    const std::int64_t at_once = std::max<std::int64_t>(kPanelStretch / depth, 1),
                       piece = even_piece(depth, kPanelStretch, 4);
    simd::PackedProduct product{.height = height,
                                .width = cut_.width(panel),
                                .panel = phase.panels.words + first * segments * depth,
                                .start = phase.panels.start + first,
                                .partials = reinterpret_cast<float*>(scratch + partials_),
                                .out_offsets = reinterpret_cast<const std::int64_t*>(scratch + offsets_),
                                .scale = phase.panels.scale + first,
                                .bias = phase.panels.bias + first,
                                .finish = finish_,
                                .fetches_out = fetches_out_ && !buffers.is_out_cached};
    if (buffers.residual != nullptr) product.finish.residual = buffers.residual + first;
    for (std::int64_t segment = 0; product.out == nullptr;) {
      product.rows = reinterpret_cast<const float**>(scratch + table_) + segment * height;
      product.segments = std::min(at_once, segments - segment);
      product.depth = std::min(piece, depth - product.first);
      const bool ends_segment = product.first + product.depth == depth;
      if (ends_segment) segment += product.segments;
      if (segment == segments) product.out = buffers.out + first;
      const std::int64_t words = product.segments * product.depth * width;
      product.words_ahead = fetches ? words : 0;
      (quantizer ? kernels_.multiply_bytes : kernels_.multiply)(product);
      product.panel += words;
      product.start = nullptr;
      product.first = ends_segment ? 0 : product.first + product.depth;
    }
  }

  simd::PackedProducts kernels_ = simd::packed_products();
  std::array<PhaseAxis, 2> axes_;
  TapMatrices weights_;
  PanelCut cut_;
  simd::Finish finish_;
  Shapes shapes_;  // Of the source and the result, if the grid is the result.
  std::vector<Phase> phases_;
  std::vector<float> padding_;
  std::int64_t words_ = 0;  // Of a pixel of the source.
  std::int64_t block_ = 0;
  bool fetches_out_ = false;
  bool is_plain_ = false;  // Each pixel of the result follows from that of the source.
  bool is_large_ = false;  // The weights do not stay in the cache from one block to the next.
  std::int64_t table_ = 0, offsets_ = 0, partials_ = 0, edges_ = 0;  // In the scratch.
};

}  // namespace

std::unique_ptr<Stage> product_stage(const Layer& layer, const Context& context) {
  return std::make_unique<ProductStage>(layer, context);
}

}  // namespace kerata::backends::cpu::packed
