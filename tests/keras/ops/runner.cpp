// Kerata's side of the comparison of ops: calls each op that it is asked for on one device.

#include "core/format.h"
#include "kerata/function.h"
#include "kerata/ops.h"
#include "programs.h"
#include "protocol.h"
#include "tensor/operation.h"

namespace kerata::test {
namespace {

tensor::Values call(const Config& request, const Tensors& tensors) {
  if (const Config* program = request.find("program")) {
    tensor::Values results;
    results.config = encode(results, run_program(program->as_string(), tensors));
    return results;
  }
  const tensor::Overloads& overloads = tensor::find_operation(request.at("op").as_string());
  if (overloads.empty()) throw Error("no KERATA_OPERATION has this name");
  return call_operation(overloads, {request.at("arguments"), tensors}, request.at("defaults"));
}

void write_flat(const tensor::Values& results, const Config& part, Config::List& flat) {
  if (part.is_list()) {
    for (const Config& item : part.as_list()) write_flat(results, item, flat);
  } else if (!part.is_null()) {
    flat.push_back(tensor::is_tensor(part) ? write_array(tensor::decoded<Tensor>(results, part).to_array()) : part);
  }
}

// Of the results' weighted sum, for each tensor of floats.
Tensors gradients(const Config& request, const Tensors& tensors) {
  Tensors floats = tensors;
  std::erase_if(floats, [](const Tensor& x) { return !is_float(x.dtype()); });
  const auto projected = [&](const Tensors& varied) {
    Tensors arguments = tensors;
    auto next = varied.begin();
    for (Tensor& x : arguments) x = is_float(x.dtype()) ? *next++ : x;
    const Tensors results = call(request, arguments).tensors, weights = read_tensors(request.at("projection"));
    Tensor total = zeros({});
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!is_float(results[i].dtype())) continue;
      const Tensor wide = cast(results[i], DType::Float32);
      total = total + sum((request.at("squared").as_bool() ? wide * wide : wide) * weights.at(i));
    }
    return total;
  };
  return value_and_grad(projected, floats).gradients;
}

void answer(const Config& request, Config& reply) {
  const Tensors tensors = read_tensors(request.at("tensors"));
  const tensor::Values results = call(request, tensors);
  Config::List flat;
  write_flat(results, results.config, flat);
  reply.set("results", std::exchange(flat, {}));
  if (request.find("projection") == nullptr) return;
  for (const Tensor& gradient : gradients(request, tensors)) flat.push_back(write_array(gradient.to_array()));
  reply.set("gradients", std::move(flat));
}

}  // namespace
}  // namespace kerata::test

int main(int count, char** arguments) {
  try {
    if (count != 2) kerata::reject("usage: ops_runner DEVICE_TYPE < REQUESTS");
    const kerata::DeviceScope scope(kerata::Placement::of_type(arguments[1], 1));
    kerata::test::serve(kerata::test::answer);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
