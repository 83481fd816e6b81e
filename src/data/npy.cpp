#include "data/npy.h"

#include "core/file.h"
#include "core/format.h"
#include "core/mapped_file.h"
#include "data/npy_header.h"
#include "kerata/io.h"

namespace kerata {
namespace {

constexpr std::uint64_t kLeastMappedBytes = 64 << 20;

// `stored` has the right shape, but its first axis varies fastest in memory, after the two parts of a complex number.
Array from_fortran_order(const Array& stored, bool is_complex) {
  const std::vector<std::int64_t>& sizes = stored.shape().sizes();
  std::vector<std::int64_t> strides(sizes.size(), is_complex ? 2 : 1);
  for (std::size_t axis = 1; axis < sizes.size(); ++axis) strides[axis] = strides[axis - 1] * sizes[axis - 1];
  if (is_complex) strides.back() = 1;
  Array array = Array::uninitialized(stored.shape(), stored.dtype());
  visit_dtype(stored.dtype(), [&]<class T>(T) {
    const std::span<const T> in = stored.values<T>();
    std::vector<std::int64_t> position(sizes.size());
    std::int64_t offset = 0;
    for (T& out : array.mutable_values<T>()) {
      out = in[offset];
      for (std::size_t axis = sizes.size(); axis-- > 0;) {
        offset += strides[axis];
        if (++position[axis] < sizes[axis]) break;
        offset -= strides[axis] * sizes[axis];
        position[axis] = 0;
      }
    }
  });
  return array;
}

Array read_npy_data(data::ByteSource& source, const data::NpyHeader& header) {
  const bool is_complex = header.type.kind == 'c';
  Array array = is_complex
                    ? read_elements(source, header.shape + Shape{2}, {'f', header.type.size / 2, header.type.order})
                    : read_elements(source, header.shape, header.type);
  return header.fortran_order && array.size() > 0 ? from_fortran_order(array, is_complex) : std::move(array);
}

// The array in place, if the file is large and holds it just as memory would. Anything amiss is left to the reader.
std::optional<Array> map_npy(const std::filesystem::path& path, const data::NpyHeader& header) {
  const std::optional<DType> dtype = unconverted_dtype(header.type);
  if (!dtype || header.fortran_order || header.data_offset % size_of(*dtype) != 0) return std::nullopt;
  const std::uint64_t size = header.data_offset + header.shape.elements() * size_of(*dtype);
  if (size < kLeastMappedBytes || size != data::checked_file_size(path)) return std::nullopt;
  const std::shared_ptr<const std::byte> file = map_file(path, size);
  if (!file || *file != std::byte{0x93}) return std::nullopt;  // The second is a gzipped file of just that size.
  return Array::borrow(header.shape, *dtype, {file, file.get() + header.data_offset});
}

}  // namespace

Array data::read_npy(ByteSource& source) { return read_npy_data(source, read_npy_header(source)); }

std::string data::encode_npy(const Array& array) {
  if (array.dtype() == DType::BFloat16) return encode_npy(array.astype(DType::Float32));  // NumPy has no such type.
  const std::span<const std::byte> bytes = array.bytes();
  std::string file = make_npy_header(array.shape(), array.dtype());
  file.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  expect_file_unchanged(bytes.data());
  return file;
}

Array load_npy(const std::filesystem::path& path) {
  return with_context("cannot read " + path.string(), [&] {
    const std::unique_ptr<data::ByteSource> source = data::open_file(path);
    const data::NpyHeader header = read_npy_header(*source);
    if (std::optional<Array> mapped = map_npy(path, header)) return *std::move(mapped);
    return read_npy_data(*source, header);
  });
}

void save_npy(const std::filesystem::path& path, const Array& array) { write_file(path, data::encode_npy(array)); }

}  // namespace kerata
