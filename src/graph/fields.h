#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "kerata/array.h"

// What an op has besides its operands. A struct lists its fields here and nowhere else: hashing, printing and the wire
// read them by reflection. A field is a number that is not negative, a flag, an enum, or a list of those.
namespace kerata::graph {

using Sizes = std::vector<std::int64_t>;

enum class Reduction : std::uint8_t { Sum, Max, Min, Product };

// How a scatter joins an update with what is there. With Set, the last update of a row wins.
enum class Combine : std::uint8_t { Add, Max, Min, Multiply, Set };

struct SliceSpec {
  Sizes start, limit, stride;
  bool operator==(const SliceSpec&) const = default;
};

// Zeros before, after and between the elements of each axis.
struct PadSpec {
  Sizes low, high, interior;
  bool operator==(const PadSpec&) const = default;
};

struct ReduceSpec {
  Reduction reduction = Reduction::Sum;
  Axes axes;  // Ascending.
  bool operator==(const ReduceSpec&) const = default;
};

struct CumulateSpec {
  Reduction reduction = Reduction::Sum;  // Sum or Product.
  int axis = 0;
  bool reverse = false;
  bool operator==(const CumulateSpec&) const = default;
};

// A window over the 1 to 3 axes between the batch and the channels. Each list has a number for each of them; given
// empty, it is filled with the neutral one. Padding counts as 0 in a sum and never wins a maximum.
struct PoolSpec {
  Reduction reduction = Reduction::Max;  // Max or Sum.
  Sizes window{}, stride{}, pad_low{}, pad_high{};
  bool operator==(const PoolSpec&) const = default;
};

// Which operands have their last two axes swapped before the product.
struct DotSpec {
  bool transpose_lhs = false, transpose_rhs = false;
  bool operator==(const DotSpec&) const = default;
};

// The forward convolution, also on its two gradients. The lists are as in PoolSpec; a dilation of 1 is none.
struct ConvSpec {
  Sizes stride{}, dilation{}, pad_low{}, pad_high{};
  std::int64_t groups = 1;
  bool operator==(const ConvSpec&) const = default;
};

struct ScanSpec {
  std::int64_t length = 0;
  int carries = 0, inputs = 0;
  bool reverse = false;
  bool operator==(const ScanSpec&) const = default;
};

// The name says what is computed, so that a backend can put a kernel in the plain form's place. A graph may come from
// anyone, so that kernel must check the operands, the options and the results for itself.
struct CompositeSpec {
  std::string name;
  Sizes options{};
  bool operator==(const CompositeSpec&) const = default;
};

using Attributes = std::variant<std::monostate, Array, int, Axes, Combine, SliceSpec, PadSpec, ReduceSpec, CumulateSpec,
                                PoolSpec, DotSpec, ConvSpec, ScanSpec, CompositeSpec>;

// A list of numbers for each field, in order. An Array has none.
std::vector<Sizes> field_lists(const Attributes& attributes);
// Attributes of the kind of `blank`, from such lists. Throws an InputError unless there is one for each field, and each
// number is from 0 to 2^31 - 1, so that no shape rule overflows. The shape rule checks the rest.
Attributes with_field_lists(Attributes blank, const std::vector<Sizes>& lists);
// Such as "[0, 0] [2, 3] [1, 1]".
std::string to_string(const Attributes& attributes);

}  // namespace kerata::graph
