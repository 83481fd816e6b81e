#pragma once

#include "data/hub/repository.h"
#include "kerata/family.h"
#include "kerata/tokenizer.h"

namespace kerata::formats {

// Null if the repository has no such file.
Config optional_json(data::Repository& repository, const std::string& file);

TextEncoding published_text_encoding(data::Repository& repository, const Published& model, Family::Kind kind);
// Whether sentence-transformers gives its embeddings a length of 1. Throws if it does more than that to the mean.
bool normalizes_embeddings(data::Repository& repository);

struct PhotoPreparation {
  Shape shape;
  std::vector<Layer> layers;  // From values up to 255 to what the model takes.
};
PhotoPreparation published_photo_preparation(data::Repository& repository, const Published& model);

}  // namespace kerata::formats
