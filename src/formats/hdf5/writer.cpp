#include "formats/hdf5/writer.h"

#include <optional>

#include "formats/hdf5/library.h"
#include "kerata/error.h"

namespace kerata::formats {

struct Hdf5Writer::State {
  Hdf5Storage storage;
  std::optional<HighFive::File> file{};
};

template <class Work>
void Hdf5Writer::writing(Work&& work) {
  const Hdf5Turn turn;
  try {
    work(state_->file);
  } catch (const HighFive::Exception& error) {
    throw Error(error.what());
  }
}

Hdf5Writer::Hdf5Writer(int descriptor) : state_(std::make_unique<State>(State{Hdf5Storage(descriptor)})) {
  writing([&](auto& file) { file.emplace(state_->storage.open(HighFive::File::Truncate)); });
}

Hdf5Writer::~Hdf5Writer() {
  const Hdf5Turn turn;
  state_.reset();
}

void Hdf5Writer::add_group(const std::string& path) {
  if (!groups_.insert(path).second) return;
  if (const std::size_t slash = path.rfind('/'); slash != std::string::npos) add_group(path.substr(0, slash));
  writing(
      [&](auto& file) { file->createGroup(path, with_property<HighFive::GroupCreateProps>(NoTimestamps()), false); });
}

void Hdf5Writer::add(const std::string& path, const Array& values) {
  add_group(path.substr(0, path.rfind('/')));
  writing([&](std::optional<HighFive::File>& file) {
    visit_dtype(computed_as(values.dtype()), [&]<class T>(T) {
      if constexpr (sizeof(T) == 4) {
        const Array wide = values.astype(dtype_of<T>);
        const std::vector<std::size_t> sizes(values.shape().begin(), values.shape().end());
        const HighFive::DataSpace space = sizes.empty() ? HighFive::DataSpace::Scalar() : HighFive::DataSpace(sizes);
        file->createDataSet<T>(path, space, with_property<HighFive::DataSetCreateProps>(NoTimestamps()))
            .write_raw(wide.values<T>().data());
      }
    });
  });
  state_->storage.expect_written();
}

void Hdf5Writer::add_text(const std::string& name, const std::string& text) {
  writing([&](auto& file) { file->createAttribute(name, text); });
}

void Hdf5Writer::finish() {
  writing([](auto& file) {
    file->flush();
    file.reset();
  });
  state_->storage.expect_written();
}

}  // namespace kerata::formats
