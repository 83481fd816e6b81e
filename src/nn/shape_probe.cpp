#include "nn/shape_probe.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/format.h"
#include "kerata/ops.h"
#include "nn/layers/operation.h"
#include "tensor/trace.h"

namespace kerata::nn {
namespace {

// What stands in for the batch's size, and for every other open one.
struct MadeUpSizes {
  std::int64_t rows, size;
};

using ProbePair = std::array<MadeUpSizes, 2>;

// Large sizes leave room for any window or stride. The next are squares that divide in many ways, and the smaller ones
// are for a layer that takes only so many steps, as one with learned positions does. The last are for
// a batch whose axis has moved.
constexpr ProbePair kProbes[] = {{{{2, 768}, {3, 1536}}}, {{{60, 44100}, {120, 176400}}}, {{{12, 96}, {24, 192}}},
                                 {{{12, 24}, {24, 48}}},  {{{12, 8}, {24, 16}}},          {{{12, 2}, {24, 4}}},
                                 {{{12, 1}, {24, 2}}},    {{{12, 12}, {24, 24}}}};

// The outputs' types. Nothing is computed.
std::vector<graph::Type> probe(const Connection& connection, const MadeUpSizes& made_up) {
  tensor::Trace trace;
  Tensors inputs;
  for (const Symbol& input : connection.inputs) {
    Shape shape = input.shape();
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == kAnySize) shape[axis] = axis == 0 ? made_up.rows : made_up.size;
    }
    inputs.push_back(trace.add_argument({input.dtype(), shape}));
  }
  const Variable unused(Array::scalar(0, DType::UInt32));  // The layer's own state would use up a seed.
  ForwardPass pass{.valid = ones({made_up.rows}, DType::Bool), .seed = unused, .step = unused};
  return tensor::types_of(connection.layer.compute(inputs, connection.arguments, pass));
}

// The words of a message at the even places, and its numbers between them.
std::vector<std::string> words_and_numbers(std::string_view message) {
  std::vector<std::string> parts(1);
  for (const char c : message) {
    if ((c >= '0' && c <= '9') != (parts.size() % 2 == 0)) parts.emplace_back();
    parts.back() += c;
  }
  return parts;
}

// The first error, with "None" for each number that changes with the made-up sizes, but in a name.
std::string without_made_up_sizes(const std::vector<std::string>& errors) {
  const std::vector<std::string> first = words_and_numbers(errors.front());
  std::vector<std::string> shown = first;
  for (const std::string& error : errors) {
    const std::vector<std::string> other = words_and_numbers(error);
    bool is_alike = other.size() == first.size();
    for (std::size_t i = 0; is_alike && i < first.size(); i += 2) is_alike = other[i] == first[i];
    for (std::size_t i = 1; is_alike && i < first.size(); i += 2) {
      if (other[i] != first[i] && !first[i - 1].ends_with('_')) shown[i] = "None";
    }
  }
  return join(shown, "");
}

// An output size that differs between the two traces is open. False if either fails.
bool try_to_infer(Connection& connection, const ProbePair& pair, std::vector<std::string>& errors) {
  std::vector<std::vector<graph::Type>> found;
  for (const MadeUpSizes& made_up : pair) {
    try {
      found.push_back(probe(connection, made_up));
    } catch (const InputError& error) {
      errors.emplace_back(error.what());
    }
  }
  if (found.size() < pair.size()) return false;
  for (std::size_t i = 0; i < found[0].size(); ++i) {
    Shape shape = found[0][i].shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] != found[1].at(i).shape[axis]) shape[axis] = kAnySize;
    }
    connection.output_shapes.push_back(shape);
    connection.output_dtypes.push_back(found[0][i].dtype);
  }
  return true;
}

}  // namespace

void infer_outputs(Connection& connection) {
  std::vector<std::string> errors;
  for (const ProbePair& pair : kProbes) {
    if (try_to_infer(connection, pair, errors)) return;
  }
  // The layer may take one size alone, such as that of another input, and its complaint then shows which.
  const std::string complaint = without_made_up_sizes(errors);
  const std::vector<std::string> parts = words_and_numbers(complaint);
  std::vector<std::int64_t> sizes;
  for (std::size_t i = 1; i < parts.size(); i += 2) sizes.push_back(std::strtoll(parts[i].c_str(), nullptr, 10));
  for (const std::int64_t size : sizes) {
    if (size > 0 && try_to_infer(connection, {{{2, size}, {3, size}}}, errors)) return;
  }
  // An op may also fix the batch's size, as a reshape with no -1 does. It then names the rows, or all their elements.
  if (as_operation(connection.layer) != nullptr) {
    const Shape& first = connection.inputs.front().shape();
    const std::int64_t row = first.rank() > 0 && first.slice(1).is_known() ? first.slice(1).elements() : 1;
    for (const std::int64_t size : sizes) {
      for (const std::int64_t rows : {size, size / std::max<std::int64_t>(row, 1)}) {
        if (rows > 0 && try_to_infer(connection, {{{rows, rows}, {rows, rows}}}, errors)) return;
      }
    }
  }
  throw InputError(complaint);
}

}  // namespace kerata::nn
