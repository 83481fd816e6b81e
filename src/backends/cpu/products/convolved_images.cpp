// A tile of the result stays in cache while each tap adds its products to it, and then goes to the epilogue.

#include "backends/cpu/products/convolution.h"
#include "backends/cpu/products/kernel_panels.h"
#include "graph/ops.h"

namespace kerata::backends::cpu {
namespace {

// With channels and filters changing places within each group.
graph::Value with_groups_transposed(const graph::Value& kernel, std::int64_t groups) {
  const Shape& shape = kernel->shape();
  const Shape by_group{shape.slice(0, shape.rank() - 2).elements(), shape[-2], groups, shape[-1] / groups};
  return graph::transpose(graph::reshape(kernel, by_group), {0, 3, 2, 1});
}

struct ConvolvedImages : TapKernels {
  ConvolvedImages(StepBuilder& step, const Group& group);

  void cut(int threads);
  std::int64_t tiles_across() const { return divide_up(groups, tile_groups) * divide_up(columns, tile_columns); }
  // Three vectors are better taken in one pass than in two.
  std::int64_t width_of_panels(bool sparse) const {
    if (sparse) return multiply.panel_width;
    return columns <= 3 * direct.lanes ? round_up(columns, direct.lanes) : direct.pass_width;
  }
  bool has_large_kernel() const { return weights * 4 > kCachedBytes / 4; }
  bool has_narrow_groups() const { return groups > 1 && are_narrow_groups(depth, columns); }
  // Panels end in zeros, so the sums of one group can be whole vectors, which are the fastest to add to.
  std::int64_t padded(std::int64_t count, bool sparse) const {
    return round_up(count, sparse ? multiply.panel_width : panels && groups == 1 ? direct.lanes : 1);
  }

  void operator()(const Frame& frame) const;

  Place source, kernel;
  Epilogue epilogue;
  Taps taps;
  std::int64_t groups, weights;
  std::int64_t depth, columns;  // A group's channels in the source and in the result.
  double work;
  bool may_skip = false;
  std::optional<KernelPanels> panels;  // Without them, the kernel is read where it lies.
  // A tile has either some whole groups or a part of one.
  std::int64_t tile_groups = 1, tile_columns = 0;
  std::int64_t dense_depth = 0;  // What the dense kernel takes at once.
  struct {
    std::int64_t sums, sources, targets, rows, masks;
  } scratch{};
};

class ConvolvedTile {
 public:
  ConvolvedTile(const ConvolvedImages& plan, bool sparse, std::int64_t task, const Frame& frame, std::byte* scratch)
      : plan_(&plan),
        frame_(&frame),
        scratch_(scratch),
        sparse_(sparse),
        tile_(plan.taps.tile(task / plan.tiles_across())),
        sums_(in_scratch<float>(scratch, plan.scratch.sums)),
        staging_(plan.epilogue.staging(scratch)),
        sources_(in_scratch<std::int32_t>(scratch, plan.scratch.sources)),
        targets_(in_scratch<std::int32_t>(scratch, plan.scratch.targets)),
        rows_(in_scratch<const float*>(scratch, plan.scratch.rows)),
        nonzeros_{in_scratch<std::uint64_t>(scratch, plan.scratch.masks), 1} {
    const std::int64_t across = task % plan.tiles_across(), column_tiles = divide_up(plan.columns, plan.tile_columns);
    group_ = across / column_tiles * plan.tile_groups;
    groups_ = std::min(plan.tile_groups, plan.groups - group_);
    column_ = across % column_tiles * plan.tile_columns;
    columns_ = std::min(plan.tile_columns, plan.columns - column_);
    stride_ = plan.padded(groups_ * columns_, sparse);
  }

  void run(Evaluator& evaluator) {
    const Taps& taps = plan_->taps;
    std::fill_n(sums_, tile_.pixels * stride_, 0.0F);
    taps.for_each_box(tile_, [&](const Taps::Pairs& pairs) {
      taps.list_sources(pairs, sources_);
      taps.list_targets(pairs, stride_, targets_);
      // The sparse kernel may touch one row more, so that is the one after the tile.
      targets_[pairs.count()] = static_cast<std::int32_t>((tile_.first + tile_.pixels - pairs.target) * stride_);
      if (plan_->has_narrow_groups()) return add_narrow_groups(pairs);
      for (std::int64_t group = group_; group < group_ + groups_; ++group) add_products(pairs, group);
    });

    const std::int64_t width = groups_ * columns_, all = plan_->groups * plan_->columns;
    const std::int64_t first = tile_.first * all + group_ * plan_->columns + column_;
    if (width < all || stride_ == all) return evaluator.run_rows(first, tile_.pixels, width, all, sums_, stride_);
    // Long runs are worth a copy.
    for (std::int64_t pixel = 0, count = 0; pixel < tile_.pixels; pixel += count) {
      count = std::min(Epilogue::kStagedFloats / all, tile_.pixels - pixel);
      for (std::int64_t i = 0; i < count; ++i) rows_[i] = sums_ + (pixel + i) * stride_;
      plan_->packing.copy(rows_, count, all, staging_, all);
      evaluator.run(first + pixel * all, count * all, staging_);
    }
  }

 private:
  void add_narrow_groups(const Taps::Pairs& pairs) const {
    const ConvolvedImages& plan = *plan_;
    const float* source = frame_->at<float>(plan.source) + (pairs.source * plan.groups + group_) * plan.depth;
    plan.narrow.convolve({pairs.count(), groups_, plan.depth, plan.columns, source, sources_},
                         stored_row(pairs.tap * plan.depth, group_), plan.groups * plan.columns,
                         sums_ + (pairs.target - tile_.first) * stride_, targets_);
  }

  void add_products(const Taps::Pairs& pairs, std::int64_t group) {
    const ConvolvedImages& plan = *plan_;
    const std::int64_t count = pairs.count(), total = pairs.taps * plan.depth;
    const std::int64_t width = plan.panels ? plan.width_of_panels(sparse_) : columns_;
    const std::int64_t stride = plan.panels ? width : plan.groups * plan.columns;
    const std::int64_t at_once = sparse_ ? TapKernels::kSparseDepth : even_piece(total, plan.dense_depth, 16);
    float* sums = sums_ + (pairs.target - tile_.first) * stride_ + (group - group_) * plan.columns;

    for (std::int64_t done = 0; done < total; done += at_once) {
      const std::int64_t depth = std::min(at_once, total - done), row = pairs.tap * plan.depth + done;
      const float* left = frame_->at<float>(plan.source) + (pairs.source * plan.groups + group) * plan.depth + done;
      if (sparse_) {
        for (std::int64_t i = 0; i <= count; ++i) rows_[i] = left + sources_[std::min(i, count - 1)];
        plan.packing.mark_nonzeros(rows_, count, depth, simd::kFloatMagnitude, nonzeros_, 0);
      }
      auto [right, next] =
          plan.panels ? plan.panels->find(*frame_, plan.taps, width, {group, {row, depth, column_, columns_}}, scratch_)
                      : KernelPanels::Packed{stored_row(row, group), 0};
      for (std::int64_t i = 0; i < columns_; i += width, right += next) {
        const std::int64_t columns = std::min(width, columns_ - i);
        upcoming_.clear();
        list_streams(count * depth * columns);
        if (plan.panels && plan.has_large_kernel())
          plan.panels->list(*frame_, plan.taps, width, {group, {row + depth, at_once, column_ + i, columns}},
                            upcoming_);
        const simd::Prefetches fetches = upcoming_.addresses();
        if (sparse_ &&
            plan.multiply.sparse(rows_, nonzeros_, {count, depth, columns, right, sums + i, true, fetches, targets_}))
          continue;
        plan.direct.multiply({.height = count,
                              .depth = depth,
                              .width = plan.padded(columns, false),
                              .lhs = left,
                              .row_offsets = sources_,
                              .rhs = right,
                              .rhs_stride = stride,
                              .out = sums + i,
                              .accumulate = true,
                              .out_offsets = targets_,
                              .prefetches = fetches});
      }
    }
  }

  float* stored_row(std::int64_t row, std::int64_t group) const {
    return frame_->at<float>(plan_->kernel) + (row * plan_->groups + group) * plan_->columns + column_;
  }

  // The share of so much work in what the epilogue will touch, and in the next tile's source.
  void list_streams(std::int64_t work) {
    const ConvolvedImages& plan = *plan_;
    const std::int64_t all = plan.groups * plan.columns, channels = plan.groups * plan.depth;
    if (groups_ * columns_ < all) return;
    pixels_due_ += static_cast<double>(work * plan.taps.target_pixels()) / plan.work;
    const std::int64_t end = tile_.first + std::min(static_cast<std::int64_t>(pixels_due_), tile_.pixels);
    const std::int64_t begin = std::exchange(fetched_, end);
    if (begin == end) return;
    for (const Expression::Stream& stream : plan.epilogue.expression().streams())
      upcoming_.add(frame_->at<float>(stream.place) + begin * all, (end - begin) * all);
    const std::int64_t first = plan.taps.source_reached_at(begin + tile_.pixels);
    upcoming_.add(frame_->at<float>(plan.source) + first * channels,
                  (plan.taps.source_reached_at(end + tile_.pixels) - first) * channels);
  }

  const ConvolvedImages* plan_;
  const Frame* frame_;
  std::byte* scratch_;
  bool sparse_;
  Taps::Tile tile_;
  std::int64_t group_, groups_, column_, columns_;
  std::int64_t stride_;  // Of the sums.
  float *sums_, *staging_;
  std::int32_t *sources_, *targets_;
  const float** rows_;
  simd::Nonzeros nonzeros_;
  simd::PrefetchList upcoming_;
  double pixels_due_ = 0;
  std::int64_t fetched_ = tile_.first;
};

ConvolvedImages::ConvolvedImages(StepBuilder& step, const Group& group)
    : source(step.read(group.anchor->operands[0])),
      kernel(step.read(group.anchor->operands[1])),
      epilogue(step, group),
      taps(*group.anchor, true),
      groups(group.anchor->get<graph::ConvSpec>().groups),
      weights(group.anchor->operands[1]->shape().elements()),
      depth(group.anchor->operands[0]->shape()[-1] / groups),
      columns(group.anchor->shape()[-1] / groups),
      work(taps.pairs() * static_cast<double>(groups * depth * columns)) {
  constexpr std::int64_t kLeastPixelsToPack = 24, kPanelFloats = 4096, kOwnDepth = 128;
  step.count_flops(2 * work);
  cut(step.lowering().threads());
  dense_depth = kPanelFloats / tile_columns;
  const bool transposed = group.anchor->op == graph::Op::ConvInputGrad;
  if (has_narrow_groups()) {
    if (transposed) kernel = step.read(with_groups_transposed(group.anchor->operands[1], groups));
  } else if (transposed || taps.target_pixels() >= kLeastPixelsToPack) {
    may_skip = groups == 1 && suits_sparse(columns);
    // Panels that serve a tile or two are not worth their way through memory.
    const bool shares = !has_large_kernel() || taps.tiles() > 2;
    dense_depth = std::min(kPanelFloats / width_of_panels(false), shares ? kPanelFloats : kOwnDepth);
    panels = KernelPanels(step, *group.anchor, {width_of_panels(false), width_of_panels(may_skip)},
                          shares ? std::nullopt : std::optional(simd::Block{0, kOwnDepth, 0, tile_columns}));
  }
  const std::int64_t rows = taps.largest_tile() + 1;
  const std::int64_t stride = padded(tile_groups * tile_columns, may_skip);
  scratch = {.sums = step.reserve_scratch((rows * stride + simd::kGranule) * 4),
             .sources = step.reserve_scratch(taps.longest_list() * 4),
             .targets = step.reserve_scratch(taps.longest_list() * 4),
             .rows = step.reserve_scratch(rows * std::int64_t{sizeof(float*)}),
             .masks = step.reserve_scratch(rows * std::int64_t{sizeof(std::uint64_t)})};
}

void ConvolvedImages::cut(int threads) {
  constexpr std::int64_t kMostColumns = 256, kMostFloats = 32 * 1024, kLeastPixels = 24;
  const std::int64_t unit = std::max(multiply.panel_width, simd::kWidestDirectPass), wanted = tasks_for(work, threads);
  tile_columns = even_piece(columns, kMostColumns, unit);
  tile_groups = tile_columns < columns ? 1 : even_piece(groups, kMostColumns / columns, 1);
  // The sums and their sources share the cache with the next tile's. A large kernel needs many pixels even so.
  const std::int64_t width = std::max(tile_groups * tile_columns, direct.lanes);
  const std::int64_t floats = width + divide_up(taps.source_pixels() * tile_groups * depth, taps.target_pixels());
  std::int64_t pixels = std::max(kMostFloats / floats, std::min(kMostFloats / width, weights / kMostColumns));
  for (taps.cut(pixels); taps.tiles() * tiles_across() < wanted; taps.cut(pixels)) {
    pixels = taps.largest_tile();
    if (tile_columns > unit && 2 * tile_columns >= pixels) {
      tile_columns = round_up(divide_up(tile_columns, 2), unit);
      tile_groups = 1;
    } else if (pixels >= 2 * kLeastPixels) {
      pixels = divide_up(pixels, 2);
    } else {
      break;
    }
  }
}

void ConvolvedImages::operator()(const Frame& frame) const {
  constexpr double kMarking = 0.4;
  const std::span pixels(frame.at<const float>(source), taps.source_pixels() * groups * depth);
  const bool sparse = may_skip && sparse_cost(pixels, tile_columns, kMarking) < 1;
  if (panels) panels->prepare(frame, taps, width_of_panels(sparse));
  const std::int64_t tasks = taps.tiles() * tiles_across();
  const std::int64_t cost = static_cast<std::int64_t>(work / 16) / tasks + taps.largest_tile() * tile_columns;
  epilogue.expression().for_each_range(frame, tasks, cost, 1,
                                       [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* own) {
                                         for (std::int64_t task = begin; task < end; ++task)
                                           ConvolvedTile(*this, sparse, task, frame, own).run(evaluator);
                                       });
}

}  // namespace

void lower_convolved_images(Lowering& lowering, const Group& group) {
  StepBuilder step(lowering, group);
  step.finish(ConvolvedImages(step, group));
}

}  // namespace kerata::backends::cpu
