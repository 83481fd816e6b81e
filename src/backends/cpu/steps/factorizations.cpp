// The composites of tensor/ops/factorizations.h, which Eigen computes one matrix at a time.

#include <array>
#include <atomic>

#include "backends/cpu/steps/eigen.h"
#include "backends/cpu/steps/steps.h"
#include "core/format.h"
#include "core/memory.h"

namespace kerata::backends::cpu {
namespace {

struct Factorization {
  graph::CompositeSpec spec;
  void (*compute)(eigen::Matrices);
  std::size_t operands;
  graph::Types types;  // Of the operands, then the results.
};

// The one that has the node's name, options and types, if any.
std::optional<Factorization> find_factorization(const graph::Node& node) {
  const auto is_matrix = [](const graph::Value& x) { return x->shape().rank() >= 2 && x->type.bytes() > 0; };
  if (node.operands.empty() || !std::ranges::all_of(node.operands, is_matrix)) return std::nullopt;
  const Shape& first = node.operands[0]->shape();
  const std::int64_t m = first[-2], n = first[-1], k = std::min(m, n), width = node.operands.back()->shape()[-1];
  const auto of = [&](std::int64_t rows, std::int64_t columns, DType dtype = DType::Float32) {
    return graph::Type{dtype, first.with(-2, rows).with(-1, columns)};
  };
  const graph::Type square = of(n, n), indices = of(n, 1, DType::Int32);

  graph::Types types = graph::types_of(node.operands);
  for (const graph::Type& type : graph::result_types(node)) types.push_back(type);
  for (const Factorization& known : std::initializer_list<Factorization>{
           {{"cholesky"}, eigen::cholesky, 1, {square, square}},
           {{"solve_lower"}, eigen::solve_lower, 2, {square, of(n, width), of(n, width)}},
           {{"lu"}, eigen::lu, 1, {square, square, indices, indices}},
           {{"qr", {0}}, eigen::qr, 1, {of(m, n), of(m, k), of(k, n)}},
           {{"qr", {1}}, eigen::qr, 1, {of(m, n), of(m, m), of(m, n)}},
           {{"eigh"}, eigen::eigh, 1, {square, of(1, n), square}},
           {{"svd"}, eigen::svd, 1, {of(m, k), of(m, k), of(1, k), of(k, k)}},
       }) {
    if (known.spec == node.get<graph::CompositeSpec>() && known.operands == node.operands.size() &&
        known.types == types) {
      return known;
    }
  }
  return std::nullopt;
}

void lower_factorization(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  const Factorization factorization = find_factorization(*node).value();
  const Shape& shape = node->operands[0]->shape();
  const std::int64_t count = shape.slice(0, shape.rank() - 2).elements();

  // Eigen allocates outside the arena: several copies of each matrix in double, on each thread.
  constexpr std::int64_t kCopies = 8;
  const std::int64_t largest = std::ranges::max(factorization.types, {}, &graph::Type::bytes).bytes() / count;
  require_memory(largest * 2 * kCopies * std::min<std::int64_t>(count, lowering.threads()), factorization.spec.name);

  StepBuilder step(lowering, fmt::format("{} {}", factorization.spec.name, shape));
  std::vector<Place> places;
  std::vector<Slot> results;
  for (const graph::Value& operand : node->operands) places.push_back(step.read(operand));
  for (const graph::Type& type : graph::result_types(*node)) {
    results.push_back(places.emplace_back(step.write_bytes(type.bytes())).slot);
  }
  lowering.define_results(node, std::move(results));

  step.finish([=](const Frame& frame) {
    constexpr std::int64_t kCostOfElement = 64;
    std::atomic<bool> lacks_memory = false;
    const auto compute = [&](std::int64_t begin, std::int64_t end, std::byte*) {
      std::array<eigen::Matrix, 4> matrices;
      for (std::int64_t at = begin; at < end && !lacks_memory; ++at) {
        for (std::size_t i = 0; i < places.size(); ++i) {
          const std::int64_t rows = factorization.types[i].shape[-2], columns = factorization.types[i].shape[-1];
          matrices[i] = {frame.at(places[i]) + at * rows * columns * 4, rows, columns};
        }
        try {
          factorization.compute({matrices.data(), places.size()});
        } catch (const std::bad_alloc&) {  // A task must not throw.
          lacks_memory = true;
        }
      }
    };
    frame.for_each_range(count, shape.elements() / count * kCostOfElement, 1, compute);
    if (lacks_memory) reject("there is not enough memory for the {} of {}", factorization.spec.name, shape);
  });
}

}  // namespace

extern const Kernel kFactorizationKernel{.lower = lower_factorization, .supports = [](const graph::Node& node) {
                                           return find_factorization(node).has_value();
                                         }};

}  // namespace kerata::backends::cpu
