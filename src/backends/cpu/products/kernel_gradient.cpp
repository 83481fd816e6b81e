// A block of a kernel's gradient stays in cache while a part of the pixels adds its products to it.

#include "backends/cpu/products/convolution.h"

namespace kerata::backends::cpu {
namespace {

struct KernelGradient : TapKernels {
  // So many pairs are multiplied at once. Transposed, their rows are further apart, to fall into all cache sets.
  static constexpr std::int64_t kDepth = kSparseDepth, kTransposedStride = kDepth + 16;

  // The operand whose zeros are skipped is the left one. So the last gives transposed sums.
  enum class Skip { Nothing, ZerosOfImages, ZerosOfGradient };

  // Within one group.
  struct Extent {
    std::int64_t taps, channels, filters;
  };

  // The sums of a block are a matrix for each tap, and are kept panel by panel.
  struct Sums {
    std::int64_t floats() const { return taps * rows * round_up(columns, width); }
    std::int64_t offset(std::int64_t tap, std::int64_t column) const { return (column * taps + tap * width) * rows; }

    std::int64_t taps, rows, columns, width;
  };

  KernelGradient(StepBuilder& step, const Group& group, const ConvShapes& shapes);

  void cut(int threads);
  std::int64_t blocks() const {
    return divide_up(whole.taps, block.taps) * divide_up(whole.channels, block.channels) * groups *
           divide_up(whole.filters, block.filters);
  }
  Sums sums_of(const Extent& size, Skip skip) const {
    const auto [rows, columns] =
        skip == Skip::ZerosOfGradient ? std::pair(size.filters, size.channels) : std::pair(size.channels, size.filters);
    const std::int64_t dense_width = std::min(round_up(columns, direct.lanes), simd::kWidestDirectPass);
    return {size.taps, rows, columns, skip == Skip::Nothing ? dense_width : multiply.panel_width};
  }

  Skip choose(const Frame& frame) const;
  void operator()(const Frame& frame) const;

  Place images, gradient, partials;
  Epilogue epilogue;
  Taps joined, single;  // The sparse kernel takes one tap at a time.
  std::int64_t groups, weights;
  Extent whole, block{};
  double work;
  std::int64_t parts = 1;
  struct {
    std::int64_t sums, left, right, staged, sources, targets, rows, masks;
  } scratch{};
};

class GradientBlock {
 public:
  using Skip = KernelGradient::Skip;

  GradientBlock(const KernelGradient& plan, Skip skip, std::int64_t task, const Frame& frame, std::byte* scratch)
      : plan_(&plan), frame_(&frame), scratch_(scratch), skip_(skip) {
    const auto next_piece = [&](std::int64_t whole, std::int64_t piece) {
      const std::int64_t pieces = divide_up(whole, piece), first = task % pieces * piece;
      task /= pieces;
      return std::pair(first, std::min(piece, whole - first));
    };
    std::tie(first_.filters, size_.filters) = next_piece(plan.whole.filters, plan.block.filters);
    group_ = next_piece(plan.groups, 1).first;
    std::tie(first_.channels, size_.channels) = next_piece(plan.whole.channels, plan.block.channels);
    std::tie(first_.taps, size_.taps) = next_piece(plan.whole.taps, plan.block.taps);
    part_ = task;
    sums_ = plan.sums_of(size_, skip);
  }

  // With no evaluator, the sums go to the task's part.
  void run(Evaluator* evaluator) {
    const Taps& taps = skip_ == Skip::Nothing ? plan_->joined : plan_->single;
    std::fill_n(buffer<float>(plan_->scratch.sums), sums_.floats(), 0.0F);
    const std::int64_t tiles = taps.tiles();
    for (std::int64_t tile = part_ * tiles / plan_->parts; tile < (part_ + 1) * tiles / plan_->parts; ++tile) {
      is_gradient_fetched_ = false;
      taps.for_each_box(taps.tile(tile), [&](const Taps::Pairs& pairs) { add_box(taps, pairs); });
    }
    upcoming_.clear();
    multiply(waiting_);
    for (std::int64_t tap = 0; tap < size_.taps; ++tap) hand_over(tap, evaluator);
  }

 private:
  static constexpr std::int64_t kDepth = KernelGradient::kDepth, kStride = KernelGradient::kTransposedStride;

  struct Pixels {
    const float* first;
    std::array<std::int32_t, kDepth> offsets;
  };
  struct Product {
    std::int64_t tap, taps, depth;
    Pixels left, right;
  };

  template <class T>
  T* buffer(std::int64_t offset) const {
    return in_scratch<T>(scratch_, offset);
  }

  // Each product waits until the next is known, and fetches that one's pixels.
  void add_box(const Taps& taps, const Taps::Pairs& pairs) {
    const KernelGradient& plan = *plan_;
    const std::int64_t tap = std::max(pairs.tap, first_.taps);
    const std::int64_t joined = std::min(pairs.tap + pairs.taps, first_.taps + size_.taps) - tap;
    if (joined <= 0) return;
    const std::int64_t channels = plan.groups * plan.whole.channels, filters = plan.groups * plan.whole.filters;
    auto *sources = buffer<std::int32_t>(plan.scratch.sources), *targets = buffer<std::int32_t>(plan.scratch.targets);
    taps.list_sources(pairs, sources);
    taps.list_targets(pairs, filters, targets);
    const float* images = frame_->at<float>(plan.images) + (pairs.source + tap - pairs.tap) * channels +
                          group_ * plan.whole.channels + first_.channels;
    const float* gradient =
        frame_->at<float>(plan.gradient) + pairs.target * filters + group_ * plan.whole.filters + first_.filters;

    const std::int64_t count = pairs.count(), at_once = skip_ == Skip::Nothing ? even_piece(count, kDepth, 4) : kDepth;
    for (std::int64_t done = 0; done < count; done += at_once) {
      const std::int64_t depth = std::min(at_once, count - done);
      upcoming_.clear();
      for (std::int64_t i = done; i < done + depth; ++i) {
        upcoming_.add(images + sources[i], joined * size_.channels);
        if (!is_gradient_fetched_) upcoming_.add(gradient + targets[i], size_.filters);
      }
      multiply(waiting_);
      waiting_.tap = tap - first_.taps;
      waiting_.taps = joined;
      waiting_.depth = depth;
      const bool swapped = skip_ == Skip::ZerosOfGradient;
      Pixels &of_images = swapped ? waiting_.right : waiting_.left,
             &of_gradient = swapped ? waiting_.left : waiting_.right;
      of_images.first = images;
      of_gradient.first = gradient;
      std::copy_n(sources + done, depth, of_images.offsets.begin());
      std::copy_n(targets + done, depth, of_gradient.offsets.begin());
    }
    is_gradient_fetched_ |= count >= kDepth;
  }

  simd::Rows rows_of(const Pixels& pixels, std::int64_t channel, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) pixel_rows_[i] = pixels.first + pixels.offsets[i] + channel;
    return pixel_rows_.data();
  }

  void multiply(const Product& product) {
    constexpr std::int64_t kStripRows = 96;
    const KernelGradient& plan = *plan_;
    const auto& [tap, taps, depth, left, right] = product;
    if (depth == 0) return;
    const std::int64_t height = taps * sums_.rows, width = sums_.width;
    const bool sparse = skip_ != Skip::Nothing;
    // Pixels that are far apart would fall into the same few cache sets.
    const bool packs_left = !sparse && taps == 1 && std::min(sums_.columns, height) >= kDepth;
    auto *packed = buffer<float>(plan.scratch.left), *panel = buffer<float>(plan.scratch.right);
    auto* rows = buffer<const float*>(plan.scratch.rows);
    const simd::Nonzeros nonzeros{buffer<std::uint64_t>(plan.scratch.masks), 1};
    if (sparse || packs_left) plan.packing.transpose(rows_of(left, 0, depth), depth, height, packed, kStride);
    if (sparse) {
      for (std::int64_t i = 0; i <= height; ++i) rows[i] = packed + i * kStride;
      plan.packing.mark_nonzeros(rows, height, depth, simd::kFloatMagnitude, nonzeros, 0);
    }

    // Each call fetches a share, by the rows that it has of all panels' rows.
    const simd::Prefetches upcoming = upcoming_.addresses();
    const std::int64_t all_rows = divide_up(sums_.columns, width) * height;
    std::int64_t rows_done = 0, fetched = 0;
    const auto share_of = [&](std::int64_t count) {
      rows_done += count;
      const std::int64_t begin =
          std::exchange(fetched, std::min(rows_done, all_rows) * std::ssize(upcoming) / all_rows);
      return upcoming.subspan(begin, fetched - begin);
    };

    for (std::int64_t column = 0; column < sums_.columns; column += width) {
      const std::int64_t columns = std::min(width, sums_.columns - column);
      // What lies beyond a narrow panel must not look infinite.
      if (sparse && columns < width) std::fill_n(panel, depth * width, 0.0F);
      plan.packing.copy(rows_of(right, column, depth), depth, columns, panel, width);
      float* sums = buffer<float>(plan.scratch.sums) + sums_.offset(tap, column);
      if (sparse && plan.multiply.sparse(rows, nonzeros, {height, depth, columns, panel, sums, true, share_of(height)}))
        continue;
      for (std::int64_t row = 0; row < height; row += kStripRows) {
        const std::int64_t strip = std::min(kStripRows, height - row);
        plan.direct.multiply({.height = strip,
                              .depth = depth,
                              .width = columns,
                              .lhs = packs_left ? packed + row * kStride : left.first + row,
                              .depth_offsets = packs_left ? nullptr : left.offsets.data(),
                              .rhs = panel,
                              .rhs_stride = width,
                              .out = sums + row * width,
                              .out_stride = width,
                              .accumulate = true,
                              .lhs_row_stride = packs_left ? kStride : 1,
                              .prefetches = share_of(strip)});
      }
    }
  }

  void hand_over(std::int64_t tap, Evaluator* evaluator) const {
    const KernelGradient& plan = *plan_;
    const std::int64_t all = plan.groups * plan.whole.filters, stride = evaluator != nullptr ? size_.filters : all;
    const std::int64_t first = ((first_.taps + tap) * plan.whole.channels + first_.channels) * all +
                               group_ * plan.whole.filters + first_.filters;
    float* out = evaluator != nullptr ? buffer<float>(plan.scratch.staged)
                                      : frame_->at<float>(plan.partials) + part_ * plan.weights + first;
    auto* rows = buffer<const float*>(plan.scratch.rows);
    for (std::int64_t column = 0; column < sums_.columns; column += sums_.width) {
      const float* sums = buffer<float>(plan.scratch.sums) + sums_.offset(tap, column);
      for (std::int64_t i = 0; i < sums_.rows; ++i) rows[i] = sums + i * sums_.width;
      const std::int64_t columns = std::min(sums_.width, sums_.columns - column);
      if (skip_ == Skip::ZerosOfGradient) {
        plan.packing.transpose(rows, sums_.rows, columns, out + column * stride, stride);
      } else {
        plan.packing.copy(rows, sums_.rows, columns, out + column, stride);
      }
    }
    if (evaluator == nullptr) return;
    if (stride == all) return evaluator->run(first, size_.channels * all, out);
    evaluator->set_lookahead(all);
    for (std::int64_t i = 0; i < size_.channels; ++i) evaluator->run(first + i * all, stride, out + i * stride);
  }

  const KernelGradient* plan_;
  const Frame* frame_;
  std::byte* scratch_;
  Skip skip_;
  std::int64_t part_, group_;
  KernelGradient::Extent first_{}, size_{};
  KernelGradient::Sums sums_{};
  Product waiting_{};
  std::array<const float*, kDepth> pixel_rows_{};
  simd::PrefetchList upcoming_;
  bool is_gradient_fetched_ = false;  // That of the tile.
};

KernelGradient::KernelGradient(StepBuilder& step, const Group& group, const ConvShapes& shapes)
    : images(step.read(group.anchor->operands[0])),
      gradient(step.read(group.anchor->operands[1])),
      epilogue(step, group),
      joined(*group.anchor, true),
      single(*group.anchor, false),
      groups(shapes.groups()),
      weights(shapes.kernel.elements()),
      whole{shapes.taps(), shapes.kernel[-2], shapes.kernel[-1] / groups},
      work(single.pairs() * static_cast<double>(groups * whole.channels * whole.filters)) {
  step.count_flops(2 * work);
  cut(step.lowering().threads());
  if (parts > 1) partials = step.write_bytes(parts * weights * 4);
  // The sparse kernel may touch one row more.
  std::int64_t floats = 0, rows = 0;
  for (const Skip skip : {Skip::Nothing, Skip::ZerosOfImages, Skip::ZerosOfGradient}) {
    const Sums sums = sums_of(block, skip);
    if (skip != Skip::Nothing && !suits_sparse(sums.columns)) continue;
    floats = std::max(floats, sums.floats() + sums.width);
    rows = std::max(rows, sums.rows + 1);
  }
  scratch = {.sums = step.reserve_scratch(floats * 4),
             .left = step.reserve_scratch(rows * kTransposedStride * 4),
             .right = step.reserve_scratch(kDepth * std::max(multiply.panel_width, simd::kWidestDirectPass) * 4),
             .staged = step.reserve_scratch(parts > 1 ? 0 : (block.channels * block.filters + simd::kGranule) * 4),
             .sources = step.reserve_scratch(single.longest_list() * 4),
             .targets = step.reserve_scratch(single.longest_list() * 4),
             .rows = step.reserve_scratch(rows * std::int64_t{sizeof(float*)}),
             .masks = step.reserve_scratch(rows * std::int64_t{sizeof(std::uint64_t)})};
}

void KernelGradient::cut(int threads) {
  constexpr std::int64_t kMostSums = 32 * 1024, kMostColumns = 256, kLeastPixels = 256, kMostPixels = 1024;
  block.filters = even_piece(whole.filters, kMostColumns, multiply.panel_width);
  const std::int64_t most_rows = kMostSums / round_up(block.filters, direct.lanes);
  block.channels = even_piece(whole.channels, most_rows, multiply.panel_width);
  block.taps = even_piece(whole.taps, std::max<std::int64_t>(most_rows / block.channels, 1), 1);

  const std::int64_t pixels = single.target_pixels();
  parts = std::min(divide_up(tasks_for(work, threads), blocks()), divide_up(pixels, kLeastPixels));
  // Taps use the same pixels again, unless a tile has too many for the cache.
  const std::int64_t floats = divide_up(single.source_pixels(), pixels) * block.channels + block.filters;
  const std::int64_t most =
      std::min(std::clamp(kMostSums / floats, kLeastPixels, kMostPixels), divide_up(pixels, parts));
  joined.cut(most);
  single.cut(most);
  parts = std::min(parts, single.tiles());
}

KernelGradient::Skip KernelGradient::choose(const Frame& frame) const {
  constexpr double kTransposing = 1.2;
  const auto cost = [&](Place left, std::int64_t size, std::int64_t columns) {
    return suits_sparse(columns) ? sparse_cost(std::span(frame.at<const float>(left), size), columns, kTransposing) : 1;
  };
  const double of_images = cost(images, single.source_pixels() * groups * whole.channels, block.filters);
  const double of_gradient = cost(gradient, single.target_pixels() * groups * whole.filters, block.channels);
  if (std::min(of_images, of_gradient) >= 1) return Skip::Nothing;
  return of_images <= of_gradient ? Skip::ZerosOfImages : Skip::ZerosOfGradient;
}

void KernelGradient::operator()(const Frame& frame) const {
  const Skip skip = choose(frame);
  if (parts > 1) {
    frame.for_each_task(parts * blocks(), [&](std::int64_t task, std::byte* own) {
      GradientBlock(*this, skip, task, frame, own).run(nullptr);
    });
    return epilogue.run_on_sum(frame, frame.at<float>(partials), parts);
  }
  const std::int64_t cost = (static_cast<std::int64_t>(work / 16) + weights) / blocks();
  epilogue.expression().for_each_range(frame, blocks(), cost, 1,
                                       [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* own) {
                                         for (std::int64_t task = begin; task < end; ++task)
                                           GradientBlock(*this, skip, task, frame, own).run(&evaluator);
                                       });
}

}  // namespace

void lower_kernel_gradient(Lowering& lowering, const Group& group) {
  StepBuilder step(lowering, group);
  step.finish(KernelGradient(step, group, ConvShapes(*group.anchor)));
}

}  // namespace kerata::backends::cpu
