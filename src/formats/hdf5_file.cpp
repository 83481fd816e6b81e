#include "formats/hdf5_file.h"

#include <highfive/H5File.hpp>
#include <highfive/H5Utility.hpp>
#include <mutex>

#include "core/format.h"
#include "formats/file_limits.h"

namespace kerata::formats {
namespace {

static_assert(H5_VERSION_GE(1, 12, 1), "Kerata needs HDF5 1.12.1 or later");

// Held around every use of HDF5, which is not thread-safe in most builds and prints its errors unless told not to.
class Hdf5Turn {
  static std::recursive_mutex& mutex() {
    static std::recursive_mutex one;
    return one;
  }

  std::scoped_lock<std::recursive_mutex> lock_{mutex()};
  HighFive::SilenceHDF5 silence_;
};

template <class Work>
auto reading_hdf5(std::string_view what, Work&& work) {
  const Hdf5Turn turn;
  try {
    return work();
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    reject("{} is cut off or damaged ({:.200})", what, error.what());
  }
}

template <class Work>
auto writing_hdf5(Work&& work) {
  const Hdf5Turn turn;
  try {
    return work();
  } catch (const HighFive::Exception& error) {
    throw Error(error.what());
  }
}

// Properties in the form that HighFive takes.
struct NoFileLocks {
  static void apply(hid_t list) { H5Pset_file_locking(list, false, true); }
};
struct NoTimestamps {
  static void apply(hid_t list) { H5Pset_obj_track_times(list, false); }
};

template <class List, class Property>
List with_property(Property property) {
  List list;
  list.add(property);
  return list;
}

std::shared_ptr<HighFive::File> open_hdf5(const std::filesystem::path& path, HighFive::File::AccessMode mode) {
  // Network file systems often have no locks, and no one else writes to these files.
  const auto access = with_property<HighFive::FileAccessProps>(NoFileLocks());
  const auto creation = with_property<HighFive::FileCreateProps>(NoTimestamps());
  return {new HighFive::File(path.string(), mode, creation, access), [](const HighFive::File* file) {
            const Hdf5Turn turn;
            delete file;
          }};
}

// The paths that hard links lead to. HDF5 visits no other kind of link.
std::vector<std::string> hard_links(const HighFive::File& file) {
  std::vector<std::string> paths;
  const auto note = [](hid_t /*group*/, const char* path, const H5L_info_t* link, void* list) -> herr_t {
    auto& found = *static_cast<std::vector<std::string>*>(list);
    if (found.size() >= kMaxHdf5Entries || std::string_view(path).size() > kMaxHdf5PathBytes) return 1;
    if (link->type == H5L_TYPE_HARD) found.emplace_back(path);
    return 0;
  };
  const herr_t status = H5Lvisit(file.getId(), H5_INDEX_NAME, H5_ITER_NATIVE, note, &paths);
  if (status < 0) reject("the HDF5 data is cut off or damaged (its entries cannot be listed)");
  if (status > 0) {
    reject("it is past the limit of {} entries, or of {} bytes in an entry's path", kMaxHdf5Entries, kMaxHdf5PathBytes);
  }
  return paths;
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
  const bool numeric =
      type.getClass() == HighFive::DataTypeClass::Float || type.getClass() == HighFive::DataTypeClass::Integer;
  if (!numeric || type.getSize() > 8) reject("{} holds {}, and not plain numbers", path, type.string());
  if (H5Sget_simple_extent_type(dataset.getSpace().getId()) == H5S_NULL) reject("{} holds no values", path);
  return dataset;
}

Shape dataset_shape(const HighFive::DataSet& dataset) {
  const std::vector<std::size_t> sizes = dataset.getDimensions();
  return Shape(std::vector<std::int64_t>(sizes.begin(), sizes.end()));
}

}  // namespace

Hdf5Reader::Hdf5Reader(const std::filesystem::path& path) {
  reading_hdf5("the HDF5 data", [&] {
    file_ = open_hdf5(path, HighFive::File::ReadOnly);
    for (std::string& link : hard_links(*file_)) {
      H5O_info_t object;
      if (H5Oget_info_by_name(file_->getId(), link.c_str(), &object, H5O_INFO_BASIC, H5P_DEFAULT) < 0) {
        reject("{} is cut off or damaged", link);
      }
      (object.type == H5O_TYPE_GROUP ? groups_ : datasets_).insert(std::move(link));
    }
  });
}

Shape Hdf5Reader::shape(const std::string& dataset) const {
  if (!datasets_.contains(dataset)) reject("{} is missing", dataset);
  return reading_hdf5(dataset, [&] { return dataset_shape(open_numbers(*file_, dataset)); });
}

Array Hdf5Reader::read(const std::string& dataset, DType dtype) const {
  Array values = Array::zeros(shape(dataset), dtype);  // HDF5 leaves alone what a file never wrote.
  reading_hdf5(dataset, [&] {
    if (dtype == DType::Int32) return file_->getDataSet(dataset).read_raw(values.mutable_values<std::int32_t>().data());
    file_->getDataSet(dataset).read_raw(values.mutable_values<float>().data());
  });
  return values;
}

std::optional<std::vector<std::string>> Hdf5Reader::strings(const std::string& group,
                                                            const std::string& attribute) const {
  if (!has_group(group)) reject("the group {} is missing", group);
  return reading_hdf5("the attribute " + attribute, [&]() -> std::optional<std::vector<std::string>> {
    const HighFive::Group owner = file_->getGroup("/" + group);
    if (!owner.hasAttribute(attribute)) return std::nullopt;
    const HighFive::Attribute found = owner.getAttribute(attribute);
    std::vector<std::string> texts;
    if (found.getSpace().getElementCount() == 0) return texts;
    if (found.getDataType().getClass() != HighFive::DataTypeClass::String) reject("{} holds no text", attribute);
    if (found.getSpace().getNumberDimensions() == 0) {
      found.read(texts.emplace_back());
    } else {
      found.read(texts);
    }
    for (std::string& text : texts) text.resize(std::min(text.size(), text.find('\0')));
    return texts;
  });
}

Hdf5Writer::Hdf5Writer(const std::filesystem::path& path)
    : file_(writing_hdf5([&] { return open_hdf5(path, HighFive::File::Truncate); })) {}

void Hdf5Writer::add_group(const std::string& path) {
  if (!groups_.insert(path).second) return;
  if (const std::size_t slash = path.rfind('/'); slash != std::string::npos) add_group(path.substr(0, slash));
  writing_hdf5([&] { file_->createGroup(path, with_property<HighFive::GroupCreateProps>(NoTimestamps()), false); });
}

void Hdf5Writer::add(const std::string& path, const Array& values) {
  add_group(path.substr(0, path.rfind('/')));
  const auto write = [&]<class T>(std::span<const T> elements) {
    const std::vector<std::size_t> sizes(values.shape().begin(), values.shape().end());
    const HighFive::DataSpace space = sizes.empty() ? HighFive::DataSpace::Scalar() : HighFive::DataSpace(sizes);
    file_->createDataSet<T>(path, space, with_property<HighFive::DataSetCreateProps>(NoTimestamps()))
        .write_raw(elements.data());
  };
  writing_hdf5([&] { values.dtype() == DType::Int32 ? write(values.values<std::int32_t>()) : write(values.values()); });
}

void Hdf5Writer::finish() {
  writing_hdf5([&] { file_->flush(); });
  file_.reset();
}

}  // namespace kerata::formats
