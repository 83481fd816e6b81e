// Kerata's side of files.py: makes a model of one op, from symbols or from Keras's JSON, and runs it.

#include <sys/resource.h>

#include "kerata/model.h"
#include "protocol.h"
#include "tensor/operation.h"

namespace kerata::test {
namespace {

Model model_of_op(const Config& request, Tensors tensors) {
  Symbols inputs;
  for (const Config& place : request.at("inputs").as_list()) {
    Tensor& x = tensors.at(place.as_integer());
    x = inputs.emplace_back(Input(x.shape().slice(1), {.dtype = x.dtype()}));
  }
  const tensor::Overloads& overloads = tensor::find_operation(request.at("op").as_string());
  return {inputs, call_operation(overloads, {request.at("arguments"), tensors}, request.at("defaults")).tensors};
}

Arrays call_model(const Model& model, const Arrays& inputs) {
  ForwardPass pass;
  Arrays outputs;
  for (const Tensor& y : model.compute({inputs.begin(), inputs.end()}, {}, pass)) outputs.push_back(y.to_array());
  return outputs;
}

Config write_arrays(const Arrays& arrays) {
  Config::List written;
  for (const Array& array : arrays) written.push_back(write_array(array));
  return written;
}

// Predicts a whole batch and then a short one, which is padded, and gives that one's outputs with and without padding.
void predict_short_batch(Model& model, const Arrays& inputs, Config& reply) {
  const std::int64_t rows = inputs[0].rows();
  Arrays short_batch, both;
  for (const Array& x : inputs) {
    short_batch.push_back(x.slice(1, rows));
    both.push_back(concatenate(Arrays{x, short_batch.back()}));
  }
  const Arrays alone = call_model(model, short_batch);
  Arrays padded = model.predict_all(both, {.batch_size = rows});
  for (std::size_t i = 0; i < padded.size(); ++i)
    padded[i] = padded[i].slice(padded[i].rows() - alone[i].rows(), padded[i].rows());
  reply.set("alone", write_arrays(alone)).set("padded", write_arrays(padded));
}

void answer_with_model(const Config& request, Config& reply) {
  reset_layer_names();
  const Tensors tensors = read_tensors(request.at("tensors"));
  const Config* json = request.find("json");
  Model model = json != nullptr ? model_from_json(json->as_string()) : model_of_op(request, tensors);
  Arrays inputs;
  for (const Config& place : request.at("inputs").as_list())
    inputs.push_back(tensors.at(place.as_integer()).to_array());
  if (request.find("absurd") != nullptr) {
    call_model(model, inputs);
    return;
  }
  reply.set("results", write_arrays(call_model(model, inputs)));
  if (json == nullptr) {
    reply.set("json", model.to_json());
  } else if (inputs[0].rows() > 1) {
    predict_short_batch(model, inputs, reply);
  }
}

}  // namespace
}  // namespace kerata::test

int main() {
  // So that an absurd size is past the limit on any machine.
  constexpr rlimit kMemory{rlim_t{4} << 30, rlim_t{4} << 30};
  setrlimit(RLIMIT_AS, &kMemory);
  kerata::set_num_threads(1);
  kerata::test::serve(kerata::test::answer_with_model);
}
