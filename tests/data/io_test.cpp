#include "kerata/io.h"

#include <zlib.h>

#include <cstdlib>
#include <fstream>
#include <numeric>

#include "core/file.h"
#include "core/format.h"
#include "core/random.h"
#include "data/zip.h"
#include "kerata/datasets.h"
#include "support/testing.h"

namespace kerata {
namespace {

using test::rejects;

Array counting_array(DType dtype) {
  std::vector<float> values(24);
  std::iota(values.begin(), values.end(), 0);
  return Array({2, 3, 4}, values).astype(dtype);
}

bool is_mapped(const std::filesystem::path& path) {
  std::string maps;
  std::getline(std::ifstream("/proc/self/maps"), maps, '\0');
  return maps.find(path.string()) != std::string::npos;
}

class Files : public ::testing::Test {
 protected:
  std::filesystem::path put(const std::string& contents) const {
    std::ofstream(folder_ / "file", std::ios::binary) << contents;
    return folder_ / "file";
  }

  std::string gzipped(const std::string& contents) const {
    gzFile file = gzopen((folder_ / "packed").c_str(), "wb");
    gzwrite(file, contents.data(), contents.size());
    gzclose(file);
    return read_file(folder_ / "packed");
  }

  std::string npy_bytes() const {
    save_npy(folder_ / "a.npy", counting_array(DType::Int32));
    return read_file(folder_ / "a.npy");
  }

  std::string npz_bytes() const {
    save_npz(folder_ / "a.npz", {{"x", counting_array(DType::Int32)}});
    return read_file(folder_ / "a.npz");
  }

  static std::string idx_bytes() { return {0, 0, 8, 2, 0, 0, 0, 2, 0, 0, 0, 3, 1, 2, 3, 4, 5, 6}; }

  test::TemporaryFolder folder_;
};

TEST_F(Files, NumPyAndKerataReadEachOther) {
  const char* python = std::getenv("KERATA_TEST_PYTHON");
  if (python == nullptr) GTEST_SKIP() << "KERATA_TEST_PYTHON is not set";
  std::map<std::string, Array> ours;
  for (const DType dtype : {DType::Bool, DType::UInt8, DType::Int32, DType::UInt32, DType::Float32}) {
    ours[std::string(to_string(dtype))] = counting_array(dtype);
  }
  save_npz(folder_ / "kerata.npz", ours);
  save_npy(folder_ / "kerata.npy", counting_array(DType::UInt8).astype(DType::Float32));
  const std::string command = fmt::format("'{}' '{}' '{}'", python, KERATA_WRITE_ARRAYS, folder_.path().string());
  ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)

  for (const char* file : {"plain.npz", "compressed.npz", "zip64.npz"}) {
    const auto arrays = load_npz(folder_ / file);
    EXPECT_EQ(arrays.size(), 52U);
    for (const auto& [name, array] : arrays) {
      const DType expected = name[0] == 'b'                     ? DType::Bool
                             : name.starts_with("u1")           ? DType::UInt8
                             : name.starts_with("u4")           ? DType::UInt32
                             : name[0] == 'f' || name[0] == 'g' ? DType::Float32
                                                                : DType::Int32;
      EXPECT_EQ(array, counting_array(expected)) << name;
    }
  }
  for (const char* file : {"version1.npy", "version2.npy", "version3.npy"}) {
    EXPECT_EQ(load_npy(folder_ / file), counting_array(DType::Int32));
  }
  const auto complex = load_npz(folder_ / "complex.npz");
  EXPECT_EQ(complex.size(), 13U);
  for (const auto& [name, array] : complex) EXPECT_EQ(array, complex.at("parts")) << name;

  Array large = load_npy(folder_ / "large.npy");
  EXPECT_TRUE(is_mapped(folder_ / "large.npy"));
  EXPECT_EQ(large.shape(), Shape({1 << 14, 1 << 10}));
  EXPECT_EQ(large.at(large.size() - 1), 2);
  large.mutable_values()[0] = 5;
  EXPECT_FALSE(is_mapped(folder_ / "large.npy"));
  EXPECT_EQ(load_npy(folder_ / "large.npy").at(0), 1);
  std::filesystem::resize_file(folder_ / "large.npy", 64 << 20);
  EXPECT_TRUE(rejects([&] { load_npy(folder_ / "large.npy"); }, {"large.npy", "cut off"}));

  const auto odd = load_npz(folder_ / "odd.npz");
  EXPECT_EQ(odd.at("scalar"), Array::scalar(2.5));
  EXPECT_EQ(odd.at("empty").shape(), Shape({0, 3}));
  EXPECT_EQ(odd.at("halves"), odd.at("widened"));
  EXPECT_EQ(load_npy(folder_ / "negative.npy").to_vector<std::int32_t>(), (std::vector{-1, INT32_MIN}));

  EXPECT_TRUE(rejects([&] { load_npy(folder_ / "huge_label.npy"); }, {"huge_label.npy", "element 1 is 4294967297"}));
  EXPECT_TRUE(rejects([&] { load_npy(folder_ / "huge_float.npy"); }, {"too large for float32"}));
  EXPECT_TRUE(rejects([&] { load_npy(folder_ / "dates.npy"); }, {"M8", "only booleans"}));
  EXPECT_TRUE(rejects([&] { load_npy(folder_ / "text.npy"); }, {"holds text"}));
  EXPECT_TRUE(rejects([&] { load_npy(folder_ / "records.npy"); }, {"holds records"}));
  EXPECT_TRUE(rejects([&] { load_npz(folder_ / "pickle.npz"); }, {"pickle.npz", "array x", "pickled"}));
}

TEST_F(Files, SavedArraysReadBack) {
  const std::map<std::string, Array> arrays{
      {"divided", counting_array(DType::UInt8) / 255}, {"scalar", Array::scalar(3)}, {"empty", Array::zeros({0})}};
  save_npz(folder_ / "a.npz", arrays);
  EXPECT_EQ(load_npz(folder_ / "a.npz"), arrays);
  save_npz(folder_ / "a.npz", {});
  EXPECT_TRUE(load_npz(folder_ / "a.npz").empty());
  EXPECT_EQ(load_npy(put(npy_bytes())), counting_array(DType::Int32));
}

TEST_F(Files, NpyFilesAreADataSet) {
  const Array x = counting_array(DType::UInt8);
  save_npy(folder_ / "x_train.npy", x);
  save_npy(folder_ / "y_train.npy", Array({2}, {0, 1}));
  EXPECT_EQ(datasets::load(folder_.path()).train.y, Array({2}, {0, 1}));
  EXPECT_EQ(datasets::load(folder_ / "x_train.npy").train.x, x);
  save_npy(folder_ / "y_train.npy", Array({1}, {0}));
  EXPECT_TRUE(rejects([&] { datasets::load(folder_.path()); }, {"x_train has 2 rows", "y_train has 1"}));
}

TEST_F(Files, IdxIsReadPlainOrGzipped) {
  const Array expected = Array({2, 3}, {1, 2, 3, 4, 5, 6}).astype(DType::UInt8);
  EXPECT_EQ(load_idx(put(idx_bytes())), expected);
  EXPECT_EQ(load_idx(put(gzipped(idx_bytes()))), expected);
  EXPECT_EQ(load_idx(put({0, 0, 0x0B, 1, 0, 0, 0, 1, 1, 2})).item(), 258);
}

TEST_F(Files, AFileCutOffAnywhereIsRefusedByName) {
  const auto check = [&](const std::string& whole, const auto& load) {
    EXPECT_TRUE(rejects([&] { load(put("")); }, {"/file", "empty"}));
    for (std::size_t size = 1; size < whole.size(); ++size) {
      EXPECT_TRUE(rejects([&] { load(put(whole.substr(0, size))); }, {"/file", "cut off"})) << size;
    }
  };
  check(npy_bytes(), load_npy);
  check(npz_bytes(), load_npz);
  check(idx_bytes(), load_idx);
  check(gzipped(idx_bytes()), load_idx);
}

TEST_F(Files, AHeaderThatLiesIsRefused) {
  const auto with_shape = [&](const std::string& shape) {
    std::string file = npy_bytes();
    return put(file.replace(file.find("(2, 3, 4), }"), shape.size() + 1, shape + "}"));
  };
  EXPECT_TRUE(rejects([&] { load_npy(with_shape("(2, 3, 3)")); }, {"more data than its header declares"}));
  EXPECT_TRUE(rejects([&] { load_npy(with_shape("(1000000000000,)")); }, {"cut off", "4000000000000 bytes"}));
  EXPECT_TRUE(rejects([&] { load_npy(with_shape("(4294967296, 4294967296)")); }, {"too large"}));
  EXPECT_TRUE(rejects([&] { load_npy(with_shape("(-1, 3, 4)")); }, {"header is damaged"}));
  save_npy(folder_ / "deep.npy", Array::zeros(Shape(std::vector<std::int64_t>(65, 1))));
  EXPECT_TRUE(rejects([&] { load_npy(folder_ / "deep.npy"); }, {"more than 64 axes"}));
}

TEST_F(Files, OtherKindsOfFileAreRefused) {
  EXPECT_TRUE(rejects([&] { load_npy(folder_ / "absent.npy"); }, {"absent.npy", "No such file"}));
  EXPECT_TRUE(rejects([&] { load_npz(folder_.path()); }, {"directory"}));
  EXPECT_TRUE(rejects([&] { load_npy(put(npz_bytes())); }, {"no .npy file", ".npz"}));
  EXPECT_TRUE(rejects([&] { load_npz(put(npy_bytes())); }, {"no zip archive"}));
  EXPECT_TRUE(rejects([&] { load_idx(put("<html></html>")); }, {"no IDX file"}));
}

TEST_F(Files, AChangedByteInAnArchiveIsRefusedOrHarmless) {
  const std::string whole = npz_bytes();
  RandomStream random(1);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string damaged = whole;
    damaged[i] = static_cast<char>(damaged[i] ^ (1 + random.below(255)));
    try {
      for (const auto& [name, array] : load_npz(put(damaged))) EXPECT_EQ(array, counting_array(DType::Int32)) << i;
    } catch (const InputError& error) {
      EXPECT_NE(std::string_view(error.what()).find("/file"), std::string_view::npos);
    }
  }
}

TEST_F(Files, AZipArchiveAppearsOnlyAtCommit) {
  const auto write = [&](const std::string& contents, bool commit) {
    data::ZipWriter writer(folder_ / "a.zip");
    writer.add("config.json", contents);
    if (commit) writer.commit();
  };
  write("old", true);
  write("new", false);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_.path()), {}), 1);
  const data::ZipReader reader(folder_ / "a.zip");
  EXPECT_EQ(reader.read("config.json"), "old");
  EXPECT_TRUE(rejects([&] { reader.read("model.h5"); }, {"no entry model.h5"}));
}

}  // namespace
}  // namespace kerata
