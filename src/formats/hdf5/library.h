#pragma once

#include <cstdint>
#include <highfive/H5File.hpp>
#include <highfive/H5Utility.hpp>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace kerata::formats {

static_assert(H5_VERSION_GE(1, 12, 1), "Kerata needs HDF5 1.12.1 or later");

// Held around every use of HDF5, which is not thread-safe in most builds and prints its errors unless told not to.
class Hdf5Turn {
  static std::mutex& mutex();

  std::scoped_lock<std::mutex> lock_{mutex()};
  HighFive::SilenceHDF5 silence_;
};

// Keeps HDF5 from stamping an object with the time. A property in the form that HighFive takes.
struct NoTimestamps {
  static void apply(hid_t list) { H5Pset_obj_track_times(list, false); }
};

template <class List, class Property>
List with_property(Property property) {
  List list;
  list.add(property);
  return list;
}

// The bytes of an HDF5 file, in an open file that stays the caller's. HDF5 is never told that a write has failed, since
// some versions then crash when the file is closed. The failure is kept here, for the caller to ask.
class Hdf5Storage {
 public:
  explicit Hdf5Storage(int descriptor);

  // The storage must outlive the file.
  HighFive::File open(HighFive::File::AccessMode mode);
  // Throws an Error with the cause of the first write that failed, if one has.
  void expect_written() const;

 private:
  struct Driver;

  bool read(std::uint64_t place, std::size_t size, char* bytes) const;
  void write(std::uint64_t place, std::size_t size, const char* bytes, bool is_table);
  void resize(std::uint64_t size);

  int descriptor_;
  std::optional<HighFive::FileAccessProps> access_;  // Keeps the driver registered until the file is closed.
  std::uint64_t size_ = 0;
  int write_error_ = 0;
  // What HDF5 wrote of its own tables after a failure, by place, since it may read them again.
  std::vector<std::pair<std::uint64_t, std::string>> unwritten_;
};

}  // namespace kerata::formats
