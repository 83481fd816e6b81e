#pragma once

#include <string>
#include <string_view>

namespace kerata::backends::remote {

struct Address {
  // From "HOST", "HOST:PORT" or "[IPV6]:PORT", with or without "grpc://". Throws an InputError for anything else.
  explicit Address(std::string_view text);

  // Whether it is sure to be: no name but "localhost" is looked at.
  bool is_loopback() const;
  std::string host_and_port() const;
  std::string url() const;

  std::string host;  // IPv6 keeps its brackets.
  int port = 8470;
};

}  // namespace kerata::backends::remote
