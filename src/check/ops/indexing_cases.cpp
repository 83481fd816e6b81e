#include <limits>

#include "check/ops/op_cases.h"
#include "core/format.h"

namespace kerata::check {
namespace {

using namespace graph;

// Some repeat, and some are out of range.
Value indices_into(CaseInputs& in, std::int64_t rows, const Shape& shape) {
  return in.whole(DType::Int32, shape, -1, rows);
}

// Into rows of one element, short rows and long ones, with and without batch axes.
Values scatters(CaseInputs& in, DType dtype, Combine combine) {
  Values results;
  for (const auto& [batch, row] :
       std::vector<std::pair<Shape, Shape>>{{{}, {}}, {{}, {2, 19}}, {{3}, {3}}, {{2, 2}, {}}, {{2}, {35}}}) {
    const Value table = in.any(dtype, batch + Shape{5} + row), indices = indices_into(in, 5, batch + Shape{7});
    results.push_back(scatter(table, indices, in.any(dtype, batch + Shape{7} + row), combine));
  }
  return results;
}

void add_gather_cases(OpCases& cases) {
  for (const DType dtype : kAllDTypes) {
    cases.push_back({fmt::format("batched_gather_and_set_{}", dtype),
                     [=](CaseInputs& in) {
                       Values results = scatters(in, dtype, Combine::Set);
                       for (const Shape& row : {Shape{}, Shape{2}, Shape{3}, Shape{2, 35}}) {
                         const Value table = in.any(dtype, Shape{2, 3, 5} + row);
                         results.push_back(gather(table, indices_into(in, 5, {2, 3, 4})));
                         const Value one = convert(gather(table, indices_into(in, 5, {2, 3, 1})), DType::Float32);
                         results.push_back(one * one);
                       }
                       const Value ones = splat(1, {dtype, {4, 3}});
                       results.push_back(scatter(ones, indices_into(in, 4, {2}), in.any(dtype, {2, 3}), Combine::Set));
                       return results;
                     },
                     dtype == DType::Float32 ? 1 : 0});
  }
  cases.push_back({"gather_of_many_short_rows", [](CaseInputs& in) {
                     const Value elements = in.floats({3, 50}), triples = in.floats({50, 3});
                     const Value indices = indices_into(in, 50, {3, 2100});
                     return Values{-gather(elements, indices), -gather(triples, reshape(indices, {6300}))};
                   }});
  cases.push_back({"gather_and_scatter_of_nothing", [](CaseInputs& in) {
                     Values results;
                     for (const auto& [batch, count, width] : {std::tuple{0, 2, 3}, {2, 0, 3}, {2, 2, 0}}) {
                       const Value table = in.floats({batch, 4, width}), indices = indices_into(in, 4, {batch, count});
                       results.push_back(gather(table, indices));
                       results.push_back(scatter(table, indices, results.back(), Combine::Add));
                     }
                     return results;
                   }});
}

void add_scatter_cases(OpCases& cases) {
  const std::vector<std::pair<const char*, Combine>> combines{
      {"add", Combine::Add}, {"max", Combine::Max}, {"min", Combine::Min}, {"multiply", Combine::Multiply}};
  for (const auto& [name, combine] : combines) {
    cases.push_back(
        {fmt::format("scatter_{}", name), [=](CaseInputs& in) { return scatters(in, DType::Float32, combine); }});
    cases.push_back({fmt::format("scatter_{}_of_integers_and_nan", name),
                     [=](CaseInputs& in) {
                       Values results = scatters(in, DType::Int32, combine);
                       for (const Value& result : scatters(in, DType::UInt32, combine)) results.push_back(result);
                       const float nan = std::numeric_limits<float>::quiet_NaN();
                       const Value table = in.list<float>({nan, 1, 2, 3});
                       const Value updates = in.list<float>({5, nan, 4, 4, nan, 0});
                       const Value indices = in.list<std::int32_t>({0, 1, 1, 2, 2, 3});
                       results.push_back(scatter(table, indices, updates, combine));
                       results.push_back(
                           scatter(broadcast(table, {4, 17}, {0}), indices, broadcast(updates, {6, 17}, {0}), combine));
                       return results;
                     },
                     0});
  }
  cases.push_back({"scatter_with_ties_and_zeros", [](CaseInputs& in) {
                     const Value table = in.list<float>({1, 0, 2, 3}), updates = in.list<float>({1, 2, 0, 3, 0, 0});
                     const Value indices = in.list<std::int32_t>({0, 1, 2, 2, 3, 3});
                     return Values{scatter(table, indices, updates, Combine::Max),
                                   scatter(table, indices, updates, Combine::Multiply)};
                   }});
  cases.push_back({"scatter_into_splats_and_its_own_updates",
                   [](CaseInputs& in) {
                     const Value x = in.floats({6, 9}), indices = indices_into(in, 6, {6});
                     const Value one = reshape(slice(x, {{2, 3}, {3, 4}, {1, 1}}), {}), y = x * x, z = -x;
                     return Values{scatter(splat(0, x->type), indices, x, Combine::Add),
                                   scatter(splat(-0.25, x->type), indices, x, Combine::Max),
                                   scatter(broadcast(one, x->shape(), {}), indices, x, Combine::Add),
                                   scatter(iota(x->type, 0), indices, x, Combine::Add),
                                   scatter(y, indices, y, Combine::Set),
                                   scatter(scatter(z, indices, x, Combine::Add), indices, y, Combine::Min)};
                   },
                   2});
  // Large enough for threads to share.
  cases.push_back({"scatter_of_many_rows",
                   [](CaseInputs& in) {
                     Values results;
                     for (const Shape& table : {Shape{1, 901, 37}, Shape{3, 301, 37}, Shape{7, 3001, 1}}) {
                       const Value x = in.floats(table), indices = indices_into(in, table[1], {table[0], 400});
                       const Value updates = in.floats(table.with(1, 400));
                       results.push_back(scatter(x, indices, updates, Combine::Set));
                       results.push_back(scatter(splat(0, x->type), indices, updates, Combine::Add));
                     }
                     return results;
                   },
                   0});
}

void add_sort_cases(OpCases& cases) {
  const auto sorted = [](const Values& arrays) {
    Values results;
    for (const Value& x : arrays) {
      const auto [values, indices] = sort(x);
      results.insert(results.end(), {values, indices});
    }
    return results;
  };
  for (const DType dtype : kNumberDTypes) {
    cases.push_back({fmt::format("sort_{}", dtype),
                     [=](CaseInputs& in) {
                       return sorted({in.any(dtype, {2, 3, 7}), in.any(dtype, {3, 100}), in.any(dtype, {1}),
                                      in.any(dtype, {0, 3}), in.any(dtype, {3, 0})});
                     },
                     dtype == DType::Float32 ? 1 : 0});
  }
  cases.push_back({"sort_with_ties_zeros_and_nan",
                   [=](CaseInputs& in) {
                     const float nan = std::numeric_limits<float>::quiet_NaN();
                     const float inf = std::numeric_limits<float>::infinity();
                     const Value odd = in.list<float>({nan, 0, -0.0F, inf, -nan, 1, -inf, -0.0F, 0, nan, -1, 1});
                     const Value many = gather(odd, indices_into(in, 12, {1500}));
                     return sorted({odd, reshape(many, {5, 300}), in.whole(DType::Int32, {2, 300}, -3, 3)});
                   },
                   0});
  cases.push_back({"sort_with_one_result_unused", [](CaseInputs& in) {
                     const Value x = in.floats({4, 6});
                     return Values{gather(x, sort(-x).indices), sort(transpose(x, {1, 0})).values};
                   }});
}

}  // namespace

OpCases indexing_cases() {
  OpCases cases;
  add_gather_cases(cases);
  add_scatter_cases(cases);
  add_sort_cases(cases);
  return cases;
}

}  // namespace kerata::check
