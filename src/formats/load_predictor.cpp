#include "kerata/predictor.h"

namespace kerata {

Predictor::Predictor(const std::filesystem::path& path, const PredictorOptions& options)
    : Predictor(load_model(path), options) {}

}  // namespace kerata
