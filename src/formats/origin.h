#pragma once

#include <string_view>

#include "kerata/config.h"

namespace kerata::formats {

// Who wrote a file. The same words in a config have meant different things in different versions of Keras.
struct Origin {
  // From an archive's metadata.json, or the top of a JSON architecture: "keras_version", "backend", "kerata_format".
  // Throws if a newer Kerata wrote it.
  static Origin from_metadata(const Config& metadata);

  bool is_keras2() const { return major == 2; }
  // Keras 3.0 to 3.15 record a layer's default for `training` as if the call had given it.
  bool records_default_training() const { return major == 3 && minor < 16; }

  // Only Keras 3's JSON names no version. Its early meaning is the safe guess: dropout is never turned off by mistake.
  int major = 3;
  int minor = 0;
  bool theano = false;
  int kerata_format = 0;  // 0 if Keras wrote the file.
};

// Adds what `from_metadata` reads, for a file that Kerata writes.
void stamp(Config& metadata);

}  // namespace kerata::formats
