#include "formats/hdf5/library.h"

#include <hdf5.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <system_error>

#include "kerata/error.h"

namespace kerata::formats {

std::mutex& Hdf5Turn::mutex() {
  static std::mutex one;
  return one;
}

// HDF5's "virtual file driver" for a storage, and the property that chooses it.
struct Hdf5Storage::Driver {
  struct OpenFile : H5FD_t {
    Hdf5Storage* storage;
    haddr_t allocated;
  };
  static OpenFile& of(H5FD_t* file) { return *static_cast<OpenFile*>(file); }
  static const OpenFile& of(const H5FD_t* file) { return *static_cast<const OpenFile*>(file); }

  static H5FD_class_t describe() {
    H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
    driver.version = H5FD_CLASS_VERSION;
    driver.value = H5_VFD_RESERVED;
#endif
    driver.name = "kerata";
    driver.maxaddr = std::numeric_limits<off_t>::max();
    driver.fc_degree = H5F_CLOSE_WEAK;
    driver.fapl_size = sizeof(Driver);
    driver.open = [](const char* /*name*/, unsigned /*flags*/, hid_t list, haddr_t /*limit*/) -> H5FD_t* {
      return new (std::nothrow) OpenFile{{}, static_cast<const Driver*>(H5Pget_driver_info(list))->storage, 0};
    };
    driver.close = [](H5FD_t* file) {
      delete &of(file);
      return 0;
    };
    driver.query = [](const H5FD_t* /*file*/, auto* features) {
      *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA;
      return 0;
    };
    driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t /*kind*/) { return of(file).allocated; };
    driver.set_eoa = [](H5FD_t* file, H5FD_mem_t /*kind*/, haddr_t end) {
      of(file).allocated = end;
      return 0;
    };
    driver.get_eof = [](const H5FD_t* file, H5FD_mem_t /*kind*/) -> haddr_t { return of(file).storage->size_; };
    driver.read = [](H5FD_t* file, H5FD_mem_t /*kind*/, hid_t /*list*/, haddr_t place, std::size_t size, void* bytes) {
      return of(file).storage->read(place, size, static_cast<char*>(bytes)) ? 0 : -1;
    };
    driver.write = [](H5FD_t* file, H5FD_mem_t kind, hid_t /*list*/, haddr_t place, std::size_t size,
                      const void* bytes) {
      of(file).storage->write(place, size, static_cast<const char*>(bytes), kind != H5FD_MEM_DRAW);
      return 0;
    };
    driver.truncate = [](H5FD_t* file, hid_t /*list*/, auto /*closing*/) {
      of(file).storage->resize(of(file).allocated);
      return 0;
    };
    std::ranges::copy(std::initializer_list<H5FD_mem_t> H5FD_FLMAP_DICHOTOMY, driver.fl_map);
    return driver;
  }

  void apply(hid_t list) const {
    const H5FD_class_t driver = describe();
    const hid_t id = H5FDregister(&driver);
    const bool chosen = H5Pset_driver(list, id, this) >= 0;
    H5FDunregister(id);
    if (!chosen) throw Error("this HDF5 library takes no file driver");
  }

  Hdf5Storage* storage;
};

Hdf5Storage::Hdf5Storage(int descriptor) : descriptor_(descriptor) {
  if (struct stat status{}; fstat(descriptor, &status) == 0) size_ = status.st_size;
}

HighFive::File Hdf5Storage::open(HighFive::File::AccessMode mode) {
  access_ = with_property<HighFive::FileAccessProps>(Driver{this});
  return {"data", mode, with_property<HighFive::FileCreateProps>(NoTimestamps()), *access_};
}

void Hdf5Storage::expect_written() const {
  if (write_error_ != 0) throw Error(std::generic_category().message(write_error_));
}

bool Hdf5Storage::read(std::uint64_t place, std::size_t size, char* bytes) const {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = pread(descriptor_, bytes + done, size - done, static_cast<off_t>(place + done));
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) done += count;
    if (count != 0) continue;
    std::fill(bytes + done, bytes + size, 0);  // HDF5 reads ahead, past the end.
    break;
  }
  for (const auto& [start, table] : unwritten_) {
    const std::uint64_t first = std::max(place, start), end = std::min(place + size, start + table.size());
    if (first < end) table.copy(bytes + (first - place), end - first, first - start);
  }
  return true;
}

void Hdf5Storage::write(std::uint64_t place, std::size_t size, const char* bytes, bool is_table) {
  size_ = std::max(size_, place + size);
  for (std::size_t done = 0; done < size && write_error_ == 0;) {
    const ssize_t count = pwrite(descriptor_, bytes + done, size - done, static_cast<off_t>(place + done));
    if (count < 0 && errno != EINTR) write_error_ = errno;
    if (count > 0) done += count;
  }
  if (write_error_ != 0 && is_table) unwritten_.emplace_back(place, std::string(bytes, size));
}

void Hdf5Storage::resize(std::uint64_t size) {
  if (size != size_ && write_error_ == 0 && ftruncate(descriptor_, static_cast<off_t>(size)) != 0) write_error_ = errno;
  size_ = size;
}

}  // namespace kerata::formats
