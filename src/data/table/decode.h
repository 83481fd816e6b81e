#pragma once

#include <string>

namespace kerata::tables {

struct DecodedText {
  std::string utf8;      // Valid, and with no byte-order mark.
  std::string encoding;  // What the bytes were in.
};

// From the encoding that a byte-order mark states, or else from `encoding`, or else from UTF-8.
DecodedText decode(std::string bytes, const std::string& encoding);

}  // namespace kerata::tables
