#include "backends/remote/protocol/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>

#include "backends/remote/remote.h"
#include "core/format.h"

namespace kerata::backends::remote {
namespace {

std::optional<in6_addr> ipv6_in_brackets(const std::string& host) {
  in6_addr address{};
  if (!host.starts_with('[') || !host.ends_with(']')) return std::nullopt;
  if (inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &address) != 1) return std::nullopt;
  return address;
}

bool is_host_name(const std::string& host) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_'; };
  return !host.empty() && std::ranges::all_of(host, fits);
}

}  // namespace

Address::Address(std::string_view text) {
  std::string_view rest = text;
  if (rest.starts_with(kScheme)) rest.remove_prefix(kScheme.size());
  if (rest.ends_with('/')) rest.remove_suffix(1);
  const std::size_t colon = rest.ends_with(']') ? std::string_view::npos : rest.rfind(':');
  host = rest.substr(0, colon);
  bool valid = is_host_name(host) || ipv6_in_brackets(host);
  if (colon != std::string_view::npos) {
    const auto [end, error] = std::from_chars(rest.data() + colon + 1, rest.data() + rest.size(), port);
    valid &= error == std::errc() && end == rest.data() + rest.size() && port >= 0 && port <= UINT16_MAX;
  }
  if (!valid) reject("expected an address such as HOST:8470 or [::1]:8470, found \"{}\"", text);
}

bool Address::is_loopback() const {
  if (const auto ipv6 = ipv6_in_brackets(host)) return IN6_IS_ADDR_LOOPBACK(&*ipv6);
  in_addr ipv4{};
  return host == "localhost" || (inet_pton(AF_INET, host.c_str(), &ipv4) == 1 && host.starts_with("127."));
}

std::string Address::host_and_port() const { return fmt::format("{}:{}", host, port); }

std::string Address::url() const { return fmt::format("{}{}", kScheme, host_and_port()); }

}  // namespace kerata::backends::remote
