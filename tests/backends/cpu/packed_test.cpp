#include <random>
#include "backends/cpu/compiler/program.h"
#include "backends/cpu/packed/calibration.h"
#include "backends/cpu/serving/row_function.h"
#include "graph/ops.h"
#include "graph/transform.h"
#include "kerata/profile.h"
#include "support/reference_evaluator.h"
#include "support/testing.h"

namespace kerata::backends::cpu {
namespace {

// Draws frozen graphs, and holds the packed kernels to the reference.
class PackedCase {
 public:
  explicit PackedCase(unsigned seed) : random_(seed) {}

  std::int64_t among(std::initializer_list<std::int64_t> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  graph::Value weights(const Shape& shape) {
    return graph::constant(test::random_array(shape, random_(), -0.3F, 0.3F));
  }

  graph::Value finished(graph::Value y, const graph::Value& x) {
    if (among({0, 1, 1}) == 1) y = y + graph::broadcast(weights({y->shape()[-1]}), y->shape(), {y->shape().rank() - 1});
    if (x->type == y->type && among({0, 1}) == 1) y = y + x;
    if (among({0, 1}) == 1) y = graph::binary(graph::Op::Maximum, y, graph::splat(0, y->type));
    return among({0, 0, 1}) == 1 ? graph::binary(graph::Op::Minimum, y, graph::splat(0.5, y->type)) : y;
  }

  graph::ConvSpec spec_for(const Shape& images, const graph::Sizes& window) {
    graph::ConvSpec spec;
    for (int axis = 0; axis < 2; ++axis) {
      spec.stride.push_back(among({1, 1, 1, 2, 3}));
      spec.dilation.push_back(among({1, 1, 1, 1, 2}));
      const std::int64_t span = (window[axis] - 1) * spec.dilation[axis] + 1;
      spec.pad_low.push_back(among({0, span / 2, span / 2, span - 1}));
      spec.pad_high.push_back(std::max(among({0, (span - 1) / 2}), span - images[axis + 1] - spec.pad_low[axis]));
    }
    return spec;
  }

  graph::Value convolved(const graph::Value& x, std::int64_t filters, std::int64_t groups = 1) {
    const graph::Sizes window{among({1, 3, 3, 3, 2, 5}), among({1, 3, 3, 3, 2, 7})};
    graph::ConvSpec spec = spec_for(x->shape(), window);
    spec.groups = groups;
    return finished(graph::conv(x, weights(Shape(window) + Shape{x->shape()[3] / groups, filters}), spec), x);
  }

  graph::Value transposed(const graph::Value& x, std::int64_t filters) {
    const graph::Sizes window{among({1, 2, 3, 4}), among({1, 2, 3})};
    graph::ConvSpec spec = spec_for({1, 99, 99, 1}, window);
    Shape shape = x->shape().with(3, filters);
    for (int axis = 0; axis < 2; ++axis) {
      const std::int64_t span = (window[axis] - 1) * spec.dilation[axis] + 1;
      spec.pad_low[axis] = std::min(spec.pad_low[axis], span / 2);
      shape[axis + 1] = (shape[axis + 1] - 1) * spec.stride[axis] + span - spec.pad_low[axis] - spec.pad_high[axis] +
                        among({0, spec.stride[axis] - 1});
    }
    return finished(graph::conv_input_grad(x, weights(Shape(window) + Shape{filters, x->shape()[3]}), shape, spec), x);
  }

  graph::Value pooled(const graph::Value& x) {
    const graph::Sizes window(2, among({2, 3, 3})), stride(2, among({1, 2})), margin(2, window[0] - 1), none(4);
    if (among({0, 1}) == 1) return graph::reduce_window(x, {graph::Reduction::Max, window, stride, margin, margin});
    return graph::reduce_window(graph::pad(x, {{0, 1, 2, 0}, {0, 3, 1, 0}, none}),
                                {.window = window, .stride = stride});
  }

  graph::Value dense(const graph::Value& x, std::int64_t units) {
    const std::int64_t depth = x->shape()[3];
    const bool is_transposed = among({0, 1}) == 1;
    const graph::Value y = graph::dot(graph::reshape(x, {x->shape().elements() / depth, depth}),
                                      weights(is_transposed ? Shape{units, depth} : Shape{depth, units}),
                                      {.transpose_rhs = is_transposed});
    return finished(graph::reshape(y, x->shape().with(3, units)), x);
  }

  // Gives the error, and adds the names of the kernels that ran to `kernels`.
  double error(const graph::Value& x, const graph::Value& y, std::string& kernels, bool in_int8 = false) {
    const graph::Graph graph = graph::simplify({{x}, {y}});
    const Array input = test::random_array(x->shape(), random_());
    Array output = Array::full(y->shape(), NAN);
    const auto store =
        std::make_shared<packed::Store>(in_int8 ? packed::calibrate(graph, input) : packed::Store::Ranges());
    const RowGraphs graphs{.make = [&](std::int64_t, std::span<const std::int64_t>) { return graph::Graph(graph); },
                           .packed = store};
    Lane lane(graphs, 1);
    ThreadPool pool(static_cast<int>(among({1, 3})));
    const std::array sources{input.bytes().data()};
    const std::array targets{output.mutable_bytes().data()};
    const KernelProfile profile;
    lane.run(lane.program({}, 1, pool.size()), {sources, targets}, 0, &pool);
    for (const KernelTime& kernel : profile.kernels()) kernels += kernel.name + "\n";
    const Arrays expected = test::evaluate_reference(graph, input);
    return output == expected[0] ? 0 : test::relative_error(output, expected);
  }

 private:
  std::minstd_rand random_;
};

// A lane's arrays have a first axis of rows, here of one.
struct OneRow {
  explicit OneRow(const Shape& shape)
      : row(graph::parameter({DType::Float32, Shape{1} + shape})), images(graph::reshape(row, shape)) {}

  static graph::Value of(const graph::Value& y) { return graph::reshape(y, Shape{1} + y->shape()); }

  graph::Value row, images;
};

TEST(Packed, LayersAgreeWithTheReference) {
  std::string kernels;
  for (unsigned seed = 1; seed <= 300; ++seed) {
    PackedCase draw(seed * 7919);
    const std::int64_t channels = draw.among({1, 3, 8, 17, 32, 40}),
                       filters = draw.among({5, 16, 33, 72, channels + 4 * (channels < 5 ? 1 : 0)});
    const OneRow x({draw.among({1, 2}), draw.among({1, 4, 9}), draw.among({2, 7, 13}), channels});
    const std::array<std::function<graph::Value()>, 6> layers{
        [&] { return draw.convolved(x.images, filters); },
        [&] { return draw.convolved(x.images, filters); },
        [&] { return draw.transposed(x.images, filters); },
        [&] { return draw.convolved(x.images, channels, channels); },
        [&] { return draw.pooled(x.images); },
        [&] { return draw.dense(draw.dense(x.images, 300), filters); }};
    const graph::Value y = OneRow::of(layers[seed % layers.size()]());
    ASSERT_LT(draw.error(x.row, y, kernels), 1e-5) << seed << "\n" << to_string(graph::Graph{{x.row}, {y}});
    if (seed % 5 == 0) {
      ASSERT_LT(draw.error(x.row, y, kernels, true), 0.08) << seed << " in int8";
    }
  }
  for (const char* name : {"through product", "int8 product", "winograd by 4", "depthwise", "max pool"})
    EXPECT_NE(kernels.find(name), std::string::npos) << name;
}

TEST(Packed, WinogradTakesDeepLayersOfFewPixels) {
  std::string kernels;
  PackedCase draw(1);
  for (const Shape& images : Shapes{{9, 2, 2, 300}, {1, 7, 5, 130}, {2, 1, 61, 90}}) {
    const OneRow x(images);
    const std::int64_t height = images[1] == 1 ? 1 : 3, stride = images[1] == 1 ? 3 : 1;
    const graph::Value y =
        graph::conv(x.images, draw.weights({height, 3 * stride - stride / 2, images[3], 70}),
                    {.stride = {1, stride}, .pad_low = {height / 2, 1}, .pad_high = {height / 2, 1}});
    EXPECT_LT(draw.error(x.row, OneRow::of(draw.finished(y, x.images)), kernels), 1e-5) << to_string(images);
  }
  EXPECT_NE(kernels.find("winograd by 2"), std::string::npos) << kernels;
}

TEST(Packed, ChainsAgreeWithTheReference) {
  std::string kernels;
  for (unsigned seed = 1; seed <= 10; ++seed) {
    PackedCase draw(seed * 7919);
    const OneRow x({draw.among({1, 2}), draw.among({47, 64}), draw.among({50, 61}), 2});
    graph::Value y = draw.convolved(draw.dense(x.images, 36), 36, 36);
    y = seed % 2 == 0 ? draw.pooled(draw.dense(y, 36)) : draw.convolved(y, 5);
    ASSERT_LT(draw.error(x.row, OneRow::of(y), kernels), 1e-5) << seed;
  }
  for (const char* link : {", depthwise", ", product", ", max pool"})
    EXPECT_NE(kernels.find(link), std::string::npos) << link;
}

}  // namespace

}  // namespace kerata::backends::cpu
