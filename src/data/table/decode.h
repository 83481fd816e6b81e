#pragma once

#include <string>

namespace kerata::tables {

struct DecodedText {
  std::string utf8;      // Valid, and with no byte-order mark.
  std::string encoding;  // What the bytes were in.
};

// Works the encoding out unless one is given. Throws if the bytes are not text.
DecodedText decode(std::string bytes, const std::string& encoding);

}  // namespace kerata::tables
