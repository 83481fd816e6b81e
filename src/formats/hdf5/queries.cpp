#include "formats/hdf5/queries.h"

#include <algorithm>
#include <optional>

#include "core/format.h"
#include "formats/file_limits.h"
#include "formats/hdf5/library.h"

namespace kerata::formats::hdf5_query {
namespace {

struct Answer {
  std::vector<std::string> texts{};
  std::vector<std::byte> bytes{};
};

// The paths that hard links lead to. HDF5 visits no other kind of link.
std::vector<std::string> hard_links(const HighFive::File& file) {
  std::vector<std::string> paths;
  const auto note = [](hid_t /*group*/, const char* path, const H5L_info_t* link, void* list) -> herr_t {
    Sandbox::allow_time(0);
    auto& found = *static_cast<std::vector<std::string>*>(list);
    if (found.size() >= kMaxHdf5Entries || std::string_view(path).size() > kMaxHdf5PathBytes) return 1;
    found.emplace_back(link->type == H5L_TYPE_HARD ? path : "");
    return 0;
  };
  const herr_t status = H5Lvisit(file.getId(), H5_INDEX_NAME, H5_ITER_NATIVE, note, &paths);
  if (status < 0) throw std::runtime_error("its entries cannot be listed");
  if (status > 0) {
    reject("it is past the limit of {} entries, or of {} bytes in an entry's path", kMaxHdf5Entries, kMaxHdf5PathBytes);
  }
  std::erase(paths, "");
  return paths;
}

Answer entries(const HighFive::File& file) {
  Answer answer;
  for (const std::string& path : hard_links(file)) {
    Sandbox::allow_time(0);
    H5O_info_t object;
    if (H5Oget_info_by_name(file.getId(), path.c_str(), &object, H5O_INFO_BASIC, H5P_DEFAULT) < 0) {
      throw std::runtime_error(path + " cannot be opened");
    }
    answer.texts.insert(answer.texts.end(), {object.type == H5O_TYPE_GROUP ? kGroup : kDataset, path});
  }
  return answer;
}

// HDF5 would also convert numbers whose layout is damaged, to other values.
bool is_standard_number(hid_t type) {
  const std::size_t bits = 8 * H5Tget_size(type);
  if (bits > 64 || H5Tget_precision(type) != bits || H5Tget_offset(type) != 0) return false;
  if (H5Tget_class(type) != H5T_FLOAT) return H5Tget_class(type) == H5T_INTEGER;
  std::size_t sign = 0, exponent = 0, exponent_bits = 0, mantissa = 0, mantissa_bits = 0;
  H5Tget_fields(type, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits);
  return (exponent_bits == 5 || exponent_bits == 8 || exponent_bits == 11) && sign == bits - 1 && mantissa == 0 &&
         exponent == mantissa_bits && exponent + exponent_bits == sign && H5Tget_norm(type) == H5T_NORM_IMPLIED &&
         H5Tget_ebias(type) == (std::size_t{1} << (exponent_bits - 1)) - 1;
}

HighFive::DataSet open_numbers(const HighFive::File& file, const std::string& path) {
  HighFive::DataSet dataset = file.getDataSet(path);
  const auto properties = dataset.getCreatePropertyList();
  const hid_t list = properties.getId();
  if (H5Pget_layout(list) == H5D_VIRTUAL || H5Pget_external_count(list) != 0) {
    reject("{} keeps its values in another file, and Kerata opens no such file", path);
  }
  for (int i = 0; i < H5Pget_nfilters(list); ++i) {
    const H5Z_filter_t filter = H5Pget_filter2(list, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32) {
      reject("{} is compressed with HDF5 filter {}; only gzip is supported", path, filter);
    }
  }
  const HighFive::DataType type = dataset.getDataType();
  if (!is_standard_number(type.getId())) reject("{} holds {}, and not plain numbers", path, type.string());
  if (H5Sget_simple_extent_type(dataset.getSpace().getId()) == H5S_NULL) reject("{} holds no values", path);
  return dataset;
}

Answer shape(const HighFive::DataSet& dataset) {
  Answer answer;
  for (const std::size_t size : dataset.getDimensions()) answer.texts.push_back(std::to_string(size));
  return answer;
}

template <class T>
Answer values(const HighFive::DataSet& dataset) {
  const std::size_t size = dataset.getElementCount() * sizeof(T);
  if (size != 0 && dataset.getStorageSize() == 0) throw std::runtime_error("its values were never written");
  // The file's own first bytes are not a dataset's, but a zeroed address says so.
  if (size != 0 && H5Dget_offset(dataset.getId()) == 0) throw std::runtime_error("its values have no place");
  Sandbox::allow(size);
  Answer answer{.bytes = std::vector<std::byte>(size)};
  if (size != 0) dataset.read_raw(reinterpret_cast<T*>(answer.bytes.data()));
  return answer;
}

Answer texts(const HighFive::Group& owner, const std::string& name) {
  if (!owner.hasAttribute(name)) return {};
  const HighFive::Attribute attribute = owner.getAttribute(name);
  Answer answer;
  if (attribute.getSpace().getElementCount() != 0) {
    if (attribute.getDataType().getClass() != HighFive::DataTypeClass::String) reject("{} holds no text", name);
    if (attribute.getSpace().getNumberDimensions() == 0) {
      attribute.read(answer.texts.emplace_back());
    } else {
      attribute.read(answer.texts);
    }
  }
  answer.texts.insert(answer.texts.begin(), name);
  return answer;
}

Answer answer_to(const std::vector<std::string>& request, const HighFive::File& file) {
  if (request[0] == kEntries) return entries(file);
  if (request[0] == kTexts) return texts(file.getGroup("/" + request[1]), request[2]);
  const HighFive::DataSet dataset = open_numbers(file, request[1]);
  if (request[0] == kShape) return shape(dataset);
  if (request[2] == to_string(DType::Float32)) return values<float>(dataset);
  return request[2] == to_string(DType::Int32) ? values<std::int32_t>(dataset) : values<std::uint32_t>(dataset);
}

}  // namespace

void serve(int descriptor, const Channel& channel) {
  Hdf5Storage storage(descriptor);
  std::optional<HighFive::File> file;
  for (;;) {
    const std::vector<std::string> request = channel.receive_texts();
    Sandbox::allow(0);
    Answer answer;
    try {
      if (!file) file.emplace(storage.open(HighFive::File::ReadOnly));
      answer = answer_to(request, *file);
      answer.texts.insert(answer.texts.begin(), kDone);
    } catch (const InputError& error) {
      answer.texts = {kRefused, error.what()};
    } catch (const std::exception& error) {
      answer.texts = {kDamaged, error.what()};
    }
    channel.send_texts(answer.texts);
    channel.send(answer.bytes);
  }
}

}  // namespace kerata::formats::hdf5_query
