#include "backends/cpu/products/kernel_gradient.h"

namespace kerata::backends::cpu {

KernelGradient::KernelGradient(StepBuilder& step, const Group& group, const ConvShapes& shapes)
    : images(step.read(group.anchor->operands[0])),
      gradient(step.read(group.anchor->operands[1])),
      epilogue(step, group),
      joined(*group.anchor, true),
      single(*group.anchor, false),
      groups(shapes.groups()),
      whole{shapes.taps(), shapes.kernel[-2], shapes.kernel[-1]},
      group_filters(whole.filters / groups),
      filters_to_cut(group_filters < simd::kWidestDirectPass ? whole.filters : group_filters),
      work(single.pairs() * static_cast<double>(whole.channels * whole.filters)) {
  step.count_flops(2 * work);
  cut(step.lowering().threads());
  if (parts > 1) partials = step.write_bytes(parts * shapes.kernel.elements() * 4);

  // The sparse kernel may touch one row more.
  std::int64_t floats = 0, rows = 0;
  for (const Skip skip : {Skip::Nothing, Skip::ZerosOfImages, Skip::ZerosOfGradient}) {
    if (!can_skip(skip)) continue;
    const Sums sums = sums_of(block, skip);
    floats = std::max(floats, sums.floats() + sums.width);
    rows = std::max(rows, sums.rows + 1);
  }
  constexpr std::int64_t kPointer = sizeof(float*);
  const std::int64_t list = std::max(joined.longest_list(), single.longest_list());
  const std::int64_t patches = can_skip(Skip::ZerosOfGradient) ? block.taps * single.largest_tile() : 0;
  scratch = {.sums = step.reserve_scratch(floats * 4),
             .left = step.reserve_scratch(rows * kTransposedStride * 4),
             .right = step.reserve_scratch(kDepth * std::max(multiply.panel_width, simd::kWidestDirectPass) * 4),
             .staged = step.reserve_scratch(parts > 1 ? 0 : (block.rows() * block.filters + simd::kGranule) * 4),
             .sources = step.reserve_scratch(list * 4),
             .targets = step.reserve_scratch(list * 4),
             .rows = step.reserve_scratch(rows * kPointer),
             .masks = step.reserve_scratch(rows * std::int64_t{sizeof(std::uint64_t)}),
             .patches = step.reserve_scratch(patches * kPointer),
             .zeros = step.reserve_scratch(block.channels * 4)};
}

void KernelGradient::cut(int threads) {
  constexpr std::int64_t kMostSums = 32 * 1024, kMostColumns = 256, kLeastPixels = 256, kMostPixels = 512;
  const std::int64_t unit = joins_groups() ? sums_of(whole, Skip::Nothing).width : multiply.panel_width;
  block.filters = even_piece(filters_to_cut, kMostColumns / unit * unit, unit);
  const std::int64_t most_rows = kMostSums / std::max(block.filters, simd::kWidestDirectPass / 2);
  block.channels = even_piece(whole.channels, most_rows, multiply.panel_width);
  block.taps = even_piece(whole.taps, std::max<std::int64_t>(most_rows / whole.channels, 1), 1);

  const std::int64_t pixels = single.target_pixels();
  parts = std::min(divide_up(tasks_for(work, threads), blocks()), divide_up(pixels, kLeastPixels));
  // Taps use the same pixels again, unless a tile has too many for the cache.
  const std::int64_t floats = divide_up(single.source_pixels(), pixels) * block.channels + block.filters;
  joined.cut(std::min(std::clamp(kMostSums / floats, kLeastPixels, kMostPixels), divide_up(pixels, parts)));
  single.cut(std::min(kMostPixels, divide_up(pixels, parts)));
  parts = std::min({parts, joined.tiles(), single.tiles()});
}

std::int64_t KernelGradient::blocks() const {
  return divide_up(whole.taps, block.taps) * divide_up(whole.channels, block.channels) *
         (whole.filters / filters_to_cut) * divide_up(filters_to_cut, block.filters);
}

KernelGradient::Sums KernelGradient::sums_of(const Extent& size, Skip skip) const {
  constexpr std::int64_t kWidest = simd::kWidestDirectPass;
  if (skip == Skip::ZerosOfGradient) return {size.filters, size.rows(), multiply.panel_width};
  if (skip == Skip::ZerosOfImages) return {size.rows(), size.filters, multiply.panel_width};
  return {size.rows(), size.filters,
          joins_groups() ? kWidest - kWidest % group_filters : std::min(round_up(size.filters, direct.lanes), kWidest)};
}

bool KernelGradient::can_skip(Skip skip) const {
  return skip == Skip::Nothing || (!joins_groups() && suits_sparse(sums_of(block, skip).columns) &&
                                   (skip == Skip::ZerosOfImages || whole.channels >= direct.lanes));
}

KernelGradient::Skip KernelGradient::choose(const Frame& frame) const {
  constexpr double kTransposing = 1.2, kCopyingPanels = 5;
  const auto cost = [&](Skip skip, Place left, std::int64_t size, std::int64_t rows) {
    if (!can_skip(skip)) return 1.0;
    return sparse_cost(std::span(frame.at<const float>(left), size), sums_of(block, skip).columns, kTransposing) +
           kCopyingPanels / static_cast<double>(rows);
  };
  const double of_images =
      cost(Skip::ZerosOfImages, images, single.source_pixels() * groups * whole.channels, block.channels);
  // Patches have their padding in them.
  const double of_gradient =
      cost(Skip::ZerosOfGradient, gradient, single.target_pixels() * whole.filters, block.filters) *
      static_cast<double>(single.target_pixels() * whole.taps) / std::max(single.pairs(), 1.0);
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
  const std::int64_t cost = static_cast<std::int64_t>(work / 16) / blocks() + block.rows() * block.filters;
  const auto run_range = [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* own) {
    for (std::int64_t task = begin; task < end; ++task) GradientBlock(*this, skip, task, frame, own).run(&evaluator);
  };
  epilogue.expression().for_each_range(frame, blocks(), cost, 1, run_range);
}

GradientBlock::GradientBlock(const KernelGradient& plan, KernelGradient::Skip skip, std::int64_t task,
                             const Frame& frame, std::byte* scratch)
    : plan(&plan), frame(&frame), scratch(scratch), skip(skip) {
  const auto next_piece = [&](std::int64_t whole, std::int64_t piece) {
    const std::int64_t pieces = divide_up(whole, piece), begin = task % pieces * piece;
    task /= pieces;
    return std::pair(begin, std::min(piece, whole - begin));
  };
  std::tie(first.filters, size.filters) = next_piece(plan.filters_to_cut, plan.block.filters);
  first.filters += next_piece(plan.whole.filters, plan.filters_to_cut).first;
  std::tie(first.channels, size.channels) = next_piece(plan.whole.channels, plan.block.channels);
  std::tie(first.taps, size.taps) = next_piece(plan.whole.taps, plan.block.taps);
  part = task;
  sums = plan.sums_of(size, skip);
}

void GradientBlock::run(Evaluator* evaluator) const {
  const bool transposed = skip == KernelGradient::Skip::ZerosOfGradient;
  std::fill_n(panel_of_sums(0), sums.floats(), 0.0F);
  (transposed ? add_patches_of_each_pixel : add_pairs_of_each_tap)(*this);

  const KernelGradient::Extent& whole = plan->whole;
  const std::int64_t start = (first.taps * whole.channels + first.channels) * whole.filters + first.filters;
  const std::int64_t stride = evaluator != nullptr ? size.filters : whole.filters;
  float* out = evaluator != nullptr ? buffer<float>(plan->scratch.staged)
                                    : frame->at<float>(plan->partials) + part * whole.rows() * whole.filters + start;
  auto* rows = buffer<const float*>(plan->scratch.rows);
  for (std::int64_t column = 0; column < sums.columns; column += sums.width) {
    for (std::int64_t i = 0; i < sums.rows; ++i) rows[i] = panel_of_sums(column) + i * sums.width;
    (transposed ? plan->packing.transpose : plan->packing.copy)(
        rows, sums.rows, std::min(sums.width, sums.columns - column), out + column * (transposed ? stride : 1), stride);
  }
  if (evaluator == nullptr) return;
  if (stride < whole.filters) evaluator->set_lookahead(whole.filters);
  evaluator->run_rows(start, size.rows(), size.filters, whole.filters, out, stride);
}

const float* GradientBlock::transpose_left(simd::Rows pixels, std::int64_t depth, std::int64_t height,
                                           bool marks) const {
  auto* left = buffer<float>(plan->scratch.left);
  plan->packing.transpose(pixels, depth, height, left, KernelGradient::kTransposedStride);
  if (!marks) return left;
  auto* rows = buffer<const float*>(plan->scratch.rows);
  for (std::int64_t i = 0; i <= height; ++i) rows[i] = left + i * KernelGradient::kTransposedStride;
  plan->packing.mark_nonzeros(rows, height, depth, simd::kFloatMagnitude,
                              {buffer<std::uint64_t>(plan->scratch.masks), 1}, 0);
  return left;
}

bool GradientBlock::try_sparse(std::int64_t height, std::int64_t depth, std::int64_t columns, float* out,
                               simd::Prefetches upcoming) const {
  auto* panel = buffer<float>(plan->scratch.right);
  // What lies beyond a narrow panel must not look infinite.
  for (std::int64_t i = 0; columns < sums.width && i < depth; ++i)
    std::fill_n(panel + i * sums.width + columns, sums.width - columns, 0.0F);
  return plan->multiply.sparse(buffer<const float*>(plan->scratch.rows),
                               {buffer<std::uint64_t>(plan->scratch.masks), 1},
                               {height, depth, columns, panel, out, true, upcoming});
}

void lower_kernel_gradient(Lowering& lowering, const Group& group) {
  StepBuilder step(lowering, group);
  step.finish(KernelGradient(step, group, ConvShapes(*group.anchor)));
}

}  // namespace kerata::backends::cpu
