#include "backends/onnx/onnx.h"
#include "core/file.h"
#include "core/module.h"
#include "kerata/version.h"
#include "tensor/frozen/exported_model.h"

namespace kerata::tensor {

void save_onnx(const ExportedModel& model, const std::filesystem::path& path, int opset,
               const Config::Object& metadata) {
  backends::onnx::Description description{
      model.name, std::string(version()), model.input_names, model.output_names, !model.function.index_rules.empty(),
      opset};
  for (const auto& [key, value] : metadata) description.metadata.emplace_back(key, value.dump());
  std::string bytes;
  module_function<decltype(kerata_write_onnx)>("onnx", "kerata_write_onnx", "ONNX")(
      model.function.graph, model.function.example, description, bytes);
  write_file(path, bytes);
}

}  // namespace kerata::tensor
