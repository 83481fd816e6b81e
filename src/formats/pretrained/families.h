#pragma once

#include "kerata/family.h"

namespace kerata::formats {

Family::Outputs build_bert(const Published& model, const Family::Inputs& inputs);
Family::Outputs build_distilbert(const Published& model, const Family::Inputs& inputs);
Family::Outputs build_gpt2(const Published& model, const Family::Inputs& inputs);
Family::Outputs build_resnet(const Published& model, const Family::Inputs& inputs);
Family::Outputs build_vit(const Published& model, const Family::Inputs& inputs);

// A language model holds a model of this name, from ids and their positions to logits, which `generate` runs.
inline constexpr const char* kDecoderName = "decoder";

std::string layer_name(std::string module);
Symbol with_weights(const Layer& layer, const Symbol& x, const Arrays& weights);
// The logits of the head that classifies photos.
Symbol published_classifier(const Published& model, const Symbol& features, const std::string& name);

}  // namespace kerata::formats
