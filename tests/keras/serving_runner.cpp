// Serves a model's file on the inputs x0, x1 and so on of FOLDER/data.npz, and writes what it computes to served.npz.
// A Keras model is also exported, to model.onnx. It prints what a second call allocates and locks.

#include <iostream>

#include "core/format.h"
#include "kerata/io.h"
#include "kerata/predictor.h"
#include "support/allocations.h"
#include "support/locks.h"

namespace kerata {
namespace {

Config costs_of_call(const Predictor& predictor, const Arrays& x, Arrays y) {
  Arrays converted;
  std::vector<InputSpan> sources;
  std::vector<OutputSpan> targets;
  std::vector<std::int64_t> sizes;
  for (const Predictor::Row& row : predictor.inputs()) {
    const Array& input = converted.emplace_back(x[converted.size()].astype(row.dtype));
    sources.emplace_back(input.bytes(), input.dtype());
    for (int axis = 0; axis < row.shape.rank(); ++axis) {
      if (row.shape[axis] == kAnySize) sizes.push_back(input.shape()[axis + 1]);
    }
  }
  for (Array& output : y) targets.emplace_back(output.mutable_bytes(), output.dtype());
  const std::int64_t allocations = test::allocations().value_or(0), locks = test::locks().value_or(0);
  predictor.predict_all(sources, targets, sizes);
  const std::int64_t allocated = test::allocations().value_or(0) - allocations,
                     locked = test::locks().value_or(0) - locks;
  return Config::Object{{"allocations", allocated}, {"locks", locked}};
}

void serve(const std::filesystem::path& file, const std::filesystem::path& folder) {
  const std::map<std::string, Array> data = load_npz(folder / "data.npz");
  Arrays x, first;
  while (data.contains(fmt::format("x{}", x.size()))) {
    first.push_back(x.emplace_back(data.at(fmt::format("x{}", x.size()))).slice(0, 1));
  }
  std::map<std::string, Array> results;
  const auto keep = [&](std::string_view stem, const Arrays& arrays) {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      results[fmt::format("{}{}", stem, i)] =
          is_float(arrays[i].dtype()) ? arrays[i].astype(DType::Float32) : arrays[i];
    }
  };
  const Predictor predictor(file, {.callers = 1});
  keep("served", predictor.predict_all(x));
  keep("served_one", predictor.predict_all(first));
  Config report = costs_of_call(predictor, x, predictor.predict_all(x));
  if (file.extension() != ".kerata") {
    Model model = load_model(file);
    keep("predicted", model.predict_all(x));
    keep("predicted_one", model.predict_all(first));
    try {
      model.export_onnx(folder / "model.onnx");
    } catch (const InputError& error) {
      report.set("refused", error.what());
    }
  }
  save_npz(folder / "served.npz", results);
  std::cout << report.dump();
}

}  // namespace
}  // namespace kerata

int main(int count, char** arguments) try {
  if (count != 3) kerata::reject("usage: serving_runner MODEL FOLDER");
  kerata::serve(arguments[1], arguments[2]);
} catch (const kerata::InputError& error) {
  std::cerr << error.what() << '\n';
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
