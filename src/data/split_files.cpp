#include "data/split_files.h"

#include <array>

#include "core/format.h"
#include "data/npz.h"
#include "kerata/io.h"

namespace kerata::data {
namespace {

void check_examples(const datasets::Examples& part, const std::string& x_name, const std::string& y_name) {
  if (!part.x.defined() && part.y.defined()) reject("it has {}, but no {}", y_name, x_name);
  for (const auto& [array, name] : {std::pair(part.x, x_name), std::pair(part.y, y_name)}) {
    if (!array.defined()) continue;
    if (array.shape().rank() == 0 || array.size() == 0) reject("{} has no rows: its shape is {}", name, array.shape());
    if (array.rows() != part.x.rows()) {
      reject("{} has {} rows, but {} has {}", x_name, part.x.rows(), name, array.rows());
    }
  }
}

// Copies of MNIST spell its names as train-images-idx3-ubyte or train-images.idx3-ubyte, with or without .gz.
std::filesystem::path find_idx_file(const std::filesystem::path& folder, const std::string& stem) {
  const std::string format = stem.ends_with("images") ? "idx3-ubyte" : "idx1-ubyte";
  for (const char* suffix : {"", ".gz"}) {
    for (const char* separator : {"-", "."}) {
      std::filesystem::path path = folder / fmt::format("{}{}{}{}", stem, separator, format, suffix);
      if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) return path;
    }
  }
  return {};
}

datasets::Split read_named_split(const std::vector<std::string>& names,
                                 const std::function<Array(const std::string&)>& read) {
  const auto has = [&](const std::string& name) { return std::ranges::find(names, name) != names.end(); };
  const auto read_part = [&](const std::string& x, const std::string& y) {
    datasets::Examples part{has(x) ? read(x) : Array(), has(y) ? read(y) : Array()};
    check_examples(part, x, y);
    return part;
  };
  if (!has("x_train") && !has("x_test") && !has("x")) {
    reject("expected the arrays x_train and y_train, or x and y, but it holds {}",
           names.empty() ? "none" : join(names));
  }
  return {has("x") && !has("x_train") ? read_part("x", "y") : read_part("x_train", "y_train"),
          read_part("x_test", "y_test")};
}

}  // namespace

datasets::Split read_npz_split(const ZipReader& archive) {
  return read_named_split(npz_names(archive), [&](const std::string& name) { return read_npz_array(archive, name); });
}

std::optional<datasets::Split> load_npy_split(const std::filesystem::path& folder) {
  const auto file = [&](const std::string& name) { return folder / (name + ".npy"); };
  std::vector<std::string> names;
  for (const char* name : {"x_train", "y_train", "x_test", "y_test", "x", "y"}) {
    if (std::error_code ignored; std::filesystem::exists(file(name), ignored)) names.emplace_back(name);
  }
  if (names.empty()) return std::nullopt;
  return with_context(folder.string(), [&] {
    return read_named_split(names, [&](const std::string& name) { return load_npy(file(name)); });
  });
}

datasets::Split load_npy_inputs(const std::filesystem::path& path) {
  const Array x = load_npy(path);
  return with_context(path.string(), [&] {
    return read_named_split({"x"}, [&](const std::string& /*name*/) -> const Array& { return x; });
  });
}

datasets::Split load_npz_split(const std::filesystem::path& path) {
  return with_context("cannot read " + path.string(), [&] { return read_npz_split(ZipReader(path)); });
}

datasets::Split load_idx_split(const std::filesystem::path& folder) {
  const auto load_part = [&](const std::string& prefix) {
    const auto load = [&](const std::string& stem) {
      const std::filesystem::path path = find_idx_file(folder, stem);
      return path.empty() ? Array() : load_idx(path);
    };
    datasets::Examples part{load(prefix + "-images"), load(prefix + "-labels")};
    with_context(folder.string(),
                 [&] { check_examples(part, prefix + "-images-idx3-ubyte", prefix + "-labels-idx1-ubyte"); });
    return part;
  };
  datasets::Split split{load_part("train"), load_part("t10k")};
  if (!split.train.x.defined() && !split.test.x.defined()) {
    reject(
        "the folder {} has neither train-images-idx3-ubyte nor t10k-images-idx3-ubyte, with or without .gz, nor "
        "x_train.npy or x.npy",
        folder.string());
  }
  return split;
}

bool has_whole_idx_split(const std::filesystem::path& folder) {
  return std::ranges::none_of(std::array{"train-images", "train-labels", "t10k-images", "t10k-labels"},
                              [&](const char* stem) { return find_idx_file(folder, stem).empty(); });
}

}  // namespace kerata::data
