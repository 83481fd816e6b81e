#pragma once

#include "formats/archive.h"

namespace kerata::formats {

// A model's config, with the vocabularies that Keras keeps beside it for the layers that were adapted.
Config with_vocabularies(const Config& model, const Archive& archive);

}  // namespace kerata::formats
