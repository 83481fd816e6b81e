#pragma once

#include <filesystem>
#include "kerata/config.h"
#include "tensor/frozen/open_function.h"

namespace kerata::tensor {

// What leaves Kerata, or Python, of a model.
struct ExportedModel {
  std::string name;
  std::vector<std::string> input_names, output_names;
  OpenFunction function;
};

// Both write atomically.
void save_frozen(const ExportedModel& model, const std::filesystem::path& path);
// Each member of `metadata` is stored as JSON. With an `opset` of 0, it is the lowest that has all the operators of
// use.
void save_onnx(const ExportedModel& model, const std::filesystem::path& path, int opset,
               const Config::Object& metadata = {});

// Whether it is named, or starts, as save_frozen()'s files are.
bool is_frozen_file(const std::filesystem::path& path);
// The bytes may come from anyone. The arrays share them.
ExportedModel parse_frozen(const std::shared_ptr<const std::byte>& bytes, std::size_t size);
ExportedModel load_frozen(const std::filesystem::path& path);

}  // namespace kerata::tensor
