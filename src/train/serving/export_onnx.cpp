#include "core/format.h"
#include "kerata/class_names.h"
#include "kerata/table_model.h"
#include "tensor/frozen/exported_model.h"
#include "train/input_scale.h"
#include "train/serving/inference.h"

namespace kerata {

void Model::export_onnx(const std::filesystem::path& path, const OnnxOptions& options) const {
  with_context(fmt::format("cannot export the model \"{}\"", name()), [&] {
    const graph::Types inputs =
        train::as_batches(train::with_given_shapes(train::declared_rows(*this), options.input_shapes));
    Config::Object metadata;
    if (Config scales = train::input_scales_to_config(*this); !scales.is_null())
      metadata.emplace_back("input_scales", std::move(scales));
    if (const std::vector<std::string> names = class_names(*this); !names.empty())
      metadata.emplace_back("class_names", Config::List(names.begin(), names.end()));
    if (const std::optional<TableEncoding> encoding = table_encoding(*this))
      metadata.emplace_back("table_encoding", encoding->to_config());
    tensor::save_onnx(
        {name(), input_names(), output_names(), tensor::freeze_with_open_sizes(train::inference_of(*this), inputs)},
        path, options.opset, metadata);
  });
}

}  // namespace kerata
