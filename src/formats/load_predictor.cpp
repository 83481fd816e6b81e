#include "core/format.h"
#include "train/serving/predictor_impl.h"

namespace kerata {

Predictor::Predictor(const std::filesystem::path& path, const PredictorOptions& options) {
  if (!tensor::is_frozen_file(path)) {
    *this = Predictor(load_model(path), options);
    return;
  }
  tensor::ExportedModel model = tensor::load_frozen(path);
  impl_ = with_context(fmt::format("cannot serve {}", path.string()),
                       [&] { return std::make_shared<Impl>(std::move(model), options); });
}

}  // namespace kerata
