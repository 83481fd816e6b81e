#pragma once

#include <memory>
#include <set>
#include <string>

#include "kerata/array.h"

namespace kerata::formats {

// A new HDF5 file. Equal contents give equal bytes. Its Errors say why; the caller adds the file's name.
class Hdf5Writer {
 public:
  // `descriptor` is that of an empty file, open for reading and writing.
  explicit Hdf5Writer(int descriptor);
  Hdf5Writer(const Hdf5Writer&) = delete;
  Hdf5Writer& operator=(const Hdf5Writer&) = delete;
  ~Hdf5Writer();

  // Makes the groups above it too.
  void add_group(const std::string& path);
  // `values` is float32 or int32.
  void add(const std::string& path, const Array& values);
  // An attribute of the file itself.
  void add_text(const std::string& name, const std::string& text);
  // Until this returns, the file may be incomplete.
  void finish();

 private:
  struct State;

  template <class Work>
  void writing(Work&& work);

  std::unique_ptr<State> state_;
  std::set<std::string> groups_;
};

}  // namespace kerata::formats
