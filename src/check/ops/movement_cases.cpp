#include <limits>

#include "check/arrays.h"
#include "check/ops/op_cases.h"
#include "core/format.h"

namespace kerata::check {
namespace {

using namespace graph;

// These are run on every dtype.
struct Movement {
  const char* name;
  Values (*build)(CaseInputs&, DType);
};

const std::vector<Movement> kMovements{
    {"broadcast",
     [](CaseInputs& in, DType dtype) {
       const Value x = in.any(dtype, {3, 5});
       return Values{broadcast(x, {2, 3, 5}, {1, 2}),
                     broadcast(x, {3, 19, 5}, {0, 2}),
                     broadcast(broadcast(x, {3, 5, 17}, {0, 1}), {3, 2, 5, 17}, {0, 2, 3}),
                     broadcast(x, {1, 3, 5, 1}, {1, 2}),
                     broadcast(x, {3, 0, 5}, {0, 2}),
                     broadcast(in.any(dtype, {}), {4, 7}, {})};
     }},
    {"reshape_and_transpose",
     [](CaseInputs& in, DType dtype) {
       const Value x = in.any(dtype, {2, 3, 5, 7});
       return Values{reshape(x, {6, 35}),
                     reshape(in.any(dtype, {1, 1}), {}),
                     transpose(x, {3, 0, 2, 1}),
                     transpose(transpose(x, {1, 2, 0, 3}), {0, 3, 1, 2}),
                     reshape(transpose(reshape(x, {10, 21}), {1, 0}), {7, 30}),
                     transpose(broadcast(in.any(dtype, {3, 4}), {3, 2, 4}, {0, 2}), {2, 1, 0}),
                     transpose(in.any(dtype, {37, 67}), {1, 0}),
                     transpose(in.any(dtype, {0, 3}), {1, 0})};
     }},
    {"reverse_slice_and_pad",
     [](CaseInputs& in, DType dtype) {
       const Value x = in.any(dtype, {4, 7, 19});
       const Value part = slice(x, {{1, 0, 2}, {4, 7, 18}, {1, 3, 2}});
       return Values{reverse(x, {0}),
                     reverse(x, {1, 2}),
                     part,
                     reverse(slice(part, {{1, 1, 1}, {3, 3, 8}, {1, 1, 3}}), {2}),
                     slice(x, {{2, 0, 0}, {3, 7, 19}, {1, 1, 1}}),
                     slice(x, {{0, 3, 0}, {4, 3, 19}, {1, 2, 1}}),
                     pad(x, {{0, 1, 2}, {1, 0, 3}, {0, 0, 0}}),
                     pad(part, {{1, 0, 2}, {0, 2, 1}, {1, 0, 2}}),
                     pad(in.any(dtype, {0, 2}), {{1, 0}, {2, 0}, {1, 1}})};
     }},
    {"dynamic_slices",
     [](CaseInputs& in, DType dtype) {
       const Value x = in.any(dtype, {6, 11});
       const Value update = in.any(dtype, {2, 5});
       const Values inside{in.index(3), in.index(2)};
       const Values outside{in.index(-2), in.index(9)};
       const Values row{in.index(5), constant(Array::scalar(0, DType::Int32))};
       return Values{dynamic_slice(x, inside, {2, 5}),
                     dynamic_slice(x, outside, {3, 4}),
                     dynamic_slice(x, row, {2, 11}),
                     dynamic_update_slice(x, update, inside),
                     dynamic_update_slice(dynamic_update_slice(x, update, outside), update, row),
                     x};
     }},
    {"concatenate_and_gather",
     [](CaseInputs& in, DType dtype) {
       const Value x = in.any(dtype, {5, 2, 9});
       const Value indices = in.list<std::int32_t>({4, 0, 0, -1, 5, 2, std::numeric_limits<std::int32_t>::max()});
       return Values{concatenate({x, in.any(dtype, {1, 2, 9})}, 0),
                     concatenate({x, in.any(dtype, {5, 0, 9}), in.any(dtype, {5, 3, 9}), x}, 1),
                     concatenate({in.any(dtype, {5, 2, 1}), x}, 2),
                     gather(x, indices),
                     gather(in.any(dtype, {3}), indices),
                     gather(x, in.any(DType::Int32, {0}))};
     }},
};

}  // namespace

OpCases movement_cases() {
  OpCases cases;
  for (const Movement& movement : kMovements) {
    for (const DType dtype : kAllDTypes) {
      cases.push_back({fmt::format("{}_{}", movement.name, dtype),
                       [=](CaseInputs& in) { return movement.build(in, dtype); }, dtype == DType::Float32 ? 1 : 0});
    }
  }
  cases.push_back({"iota",
                   [](CaseInputs&) {
                     Values results;
                     for (const DType dtype : kNumberDTypes) {
                       for (const int axis : {0, 1, 2}) results.push_back(iota({dtype, {3, 5, 19}}, axis));
                     }
                     results.push_back(reshape(iota({DType::Int32, {7, 3}}, 1), {21}));
                     results.push_back(iota({DType::Int32, {0}}, 0));
                     return results;
                   },
                   0});
  cases.push_back({"constants",
                   [](CaseInputs& in) {
                     const Array bytes = random_labels({3, 7}, 1, 3);
                     const Value x = in.floats({3, 7});
                     Values results{x * constant(random_array({3, 7}, 2)), constant(Array::zeros({0, 2})),
                                    splat(-std::numeric_limits<double>::infinity(), x->type),
                                    splat(std::numeric_limits<double>::quiet_NaN(), x->type), splat(1e-30, x->type)};
                     for (const DType dtype : kAllDTypes) {
                       results.push_back(constant(bytes.astype(dtype)));
                       results.push_back(constant(Array::scalar(1, dtype)));
                     }
                     results.push_back(splat(-5, {DType::Int32, {2}}));
                     return results;
                   },
                   0, true});
  cases.push_back({"one_replica", [](CaseInputs& in) {
                     return Values{graph::replica_id(),
                                   all_reduce(in.floats({3, 5})),
                                   all_reduce(in.any(DType::Int32, {})),
                                   all_reduce(in.any(DType::UInt32, {2})),
                                   reduce_scatter(in.floats({6}), 1),
                                   all_gather(in.floats({4}), 1)};
                   }});
  return cases;
}

}  // namespace kerata::check
