#include "formats/origin.h"

#include <sstream>

#include "core/format.h"
#include "formats/file_limits.h"
#include "kerata/fields.h"
#include "kerata/version.h"

namespace kerata::formats {

Origin Origin::from_metadata(const Config& metadata) {
  Origin origin;
  if (const Config* format = metadata.find("kerata_format")) from_config(*format, origin.kerata_format);
  if (origin.kerata_format > kFormatVersion) {
    reject("it has Kerata's format {}, and this version reads up to {}; use a newer Kerata", origin.kerata_format,
           kFormatVersion);
  }
  if (const Config* version = metadata.find("keras_version")) {
    char dot = 0;
    if (!(std::istringstream(version->as_string()) >> origin.major >> dot >> origin.minor) || origin.major < 2) {
      reject("it is from Keras {:.40}, and Kerata reads files from Keras 2 on", version->as_string());
    }
  }
  const Config* backend = metadata.find("backend");
  origin.theano = backend != nullptr && *backend == "theano";
  return origin;
}

void stamp(Config& metadata) {
  metadata.set("keras_version", "3.16.0");  // The version whose meaning the file follows.
  metadata.set("kerata_format", kFormatVersion).set("kerata_version", std::string(version()));
}

}  // namespace kerata::formats
