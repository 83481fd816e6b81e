#include "data/npy_header.h"

#include <charconv>
#include <optional>

#include "core/format.h"

namespace kerata::data {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr std::size_t kMaxNpyHeader = 1 << 16;
constexpr std::size_t kMaxNpyAxes = 64;  // As in NumPy.

// Reads the Python literal {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class NpyHeaderParser {
 public:
  explicit NpyHeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    std::optional<StoredType> type;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        type = stored_type();
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!*fortran_order) expect("False");
      } else if (key == "shape") {
        shape = tuple();
      } else {
        fail("descr, fortran_order or shape");
      }
      accept(",");
    }
    if (!type || !fortran_order || !shape) fail("descr, fortran_order and shape");
    return {*type, *fortran_order, *shape};
  }

 private:
  [[noreturn]] static void fail(std::string_view expected) { reject("its header is damaged: expected {}", expected); }

  bool accept(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(token);
  }

  std::string_view string() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) fail("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  Shape tuple() {
    std::vector<std::int64_t> sizes;
    expect("(");
    while (!accept(")")) {
      if (sizes.size() == kMaxNpyAxes) reject("it has more than {} axes, which is the limit", kMaxNpyAxes);
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), sizes.emplace_back());
      if (error != std::errc() || sizes.back() < 0) fail("a size");
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2's long.
      accept(",");
    }
    return Shape(std::move(sizes));
  }

  StoredType stored_type() {
    if (accept("[")) reject("it holds records; save each field as an array of its own");
    std::string_view code = string();
    const std::endian order = code.starts_with('>')   ? std::endian::big
                              : code.starts_with('<') ? std::endian::little
                                                      : std::endian::native;
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    if (code.starts_with('O')) reject("it holds pickled Python objects, which are never loaded; save numbers instead");
    if (code.starts_with('U') || code.starts_with('S')) reject("it holds text; save numbers instead");
    std::size_t size = 0;
    if (code.empty() || std::from_chars(code.data() + 1, code.data() + code.size(), size).ec != std::errc()) {
      fail("a type such as '<f4'");
    }
    return {code[0], size, order};
  }

  std::string_view rest_;
};

}  // namespace

NpyHeader read_npy_header(ByteSource& source) {
  const std::string start = source.read_string(kNpyMagic.size() + 2, "its header");
  if (!start.starts_with(kNpyMagic)) {
    reject("it is no .npy file{}", start.starts_with("PK") ? ", but a zip archive such as an .npz" : "");
  }
  const int version = static_cast<std::uint8_t>(start[kNpyMagic.size()]);
  if (version < 1 || version > 3) reject("it has version {} of the .npy format, but only 1 to 3 are known", version);
  std::size_t length = 0;
  int shift = 0;
  for (const char byte : source.read_string(version == 1 ? 2 : 4, "its header")) {
    length |= std::size_t{static_cast<std::uint8_t>(byte)} << shift;
    shift += 8;
  }
  if (length > kMaxNpyHeader) reject("its header has {} bytes, but the limit is {}", length, kMaxNpyHeader);
  NpyHeader header = NpyHeaderParser(source.read_string(length, "its header")).parse();
  header.data_offset = start.size() + shift / 8 + length;
  return header;
}

std::string make_npy_header(const Shape& shape, DType dtype) {
  const char kind = is_float(dtype) ? 'f' : to_string(dtype).front();
  const char order = size_of(dtype) == 1 ? '|' : std::endian::native == std::endian::little ? '<' : '>';
  std::string literal =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': {}, }}", order, kind, size_of(dtype), shape);
  // Spaces and a line end bring the data to a multiple of 64 bytes.
  const std::size_t prefix = kNpyMagic.size() + 4;
  literal.append(63 - (prefix + literal.size()) % 64, ' ').push_back('\n');
  const auto length = literal.size();
  return std::string(kNpyMagic) + std::string{1, 0, static_cast<char>(length), static_cast<char>(length >> 8)} +
         literal;
}

}  // namespace kerata::data
