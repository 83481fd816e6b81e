#include "data/npy.h"

#include "core/format.h"
#include "data/npy_header.h"
#include "kerata/io.h"

namespace kerata {
namespace {

constexpr std::string_view kNpySuffix = ".npy";

// `stored` has the right shape, but its first axis varies fastest in memory.
Array from_fortran_order(const Array& stored) {
  const std::vector<std::int64_t>& sizes = stored.shape().sizes();
  std::vector<std::int64_t> strides(sizes.size(), 1);
  for (std::size_t axis = 1; axis < sizes.size(); ++axis) strides[axis] = strides[axis - 1] * sizes[axis - 1];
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

Array read_npy(data::ByteSource& source) {
  const data::NpyHeader header = read_npy_header(source);
  Array array = read_elements(source, header.shape, header.type);
  return header.fortran_order ? from_fortran_order(array) : std::move(array);
}

std::string encode_npy(const Array& array) {
  const std::span<const std::byte> bytes = array.bytes();
  std::string file = data::make_npy_header(array.shape(), array.dtype());
  file.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return file;
}

}  // namespace

std::vector<std::string> data::npz_names(const ZipReader& archive) {
  std::vector<std::string> names;
  for (const std::string& entry : archive.names()) {
    if (entry.ends_with(kNpySuffix)) names.push_back(entry.substr(0, entry.size() - kNpySuffix.size()));
  }
  return names;
}

Array data::read_npz_array(const ZipReader& archive, const std::string& name) {
  return with_context("array " + name, [&] { return read_npy(*archive.open(name + std::string(kNpySuffix))); });
}

Array load_npy(const std::filesystem::path& path) {
  return with_context("cannot read " + path.string(), [&] { return read_npy(*data::open_file(path)); });
}

std::map<std::string, Array> load_npz(const std::filesystem::path& path) {
  return with_context("cannot read " + path.string(), [&] {
    const data::ZipReader archive(path);
    std::map<std::string, Array> arrays;
    for (const std::string& name : npz_names(archive)) arrays[name] = read_npz_array(archive, name);
    if (arrays.empty() && !archive.names().empty()) reject("it is a zip archive, but holds no .npy arrays");
    return arrays;
  });
}

void save_npy(const std::filesystem::path& path, const Array& array) { write_file(path, encode_npy(array)); }

void save_npz(const std::filesystem::path& path, const std::map<std::string, Array>& arrays) {
  data::ZipWriter archive(path);
  for (const auto& [name, array] : arrays) archive.add(name + std::string(kNpySuffix), encode_npy(array));
  archive.commit();
}

}  // namespace kerata
