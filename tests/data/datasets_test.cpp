#include "kerata/datasets.h"

#include <httplib.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "core/file.h"
#include "core/format.h"
#include "data/download.h"
#include "data/published.h"
#include "kerata/io.h"
#include "support/dead_server.h"
#include "support/environment.h"
#include "support/testing.h"

namespace kerata {
namespace {

using test::rejects;

// An empty home, and a server on loopback that every download goes to. It serves the folder "site".
class Datasets : public ::testing::Test {
 protected:
  Datasets() {
    std::filesystem::create_directories(home_ / "site");
    server_.set_mount_point("/", (home_ / "site").string());
    server_.set_pre_routing_handler([this](const auto&, auto&) {
      ++requests_;
      return httplib::Server::HandlerResponse::Unhandled;
    });
    server_.Get("/cut.npz", [](const auto&, httplib::Response& response) {
      response.set_content_provider(
          1000, "application/zip",
          [](std::size_t offset, std::size_t, httplib::DataSink& sink) { return offset == 0 && sink.write("PK", 2); });
    });
    environment_.set("KERATA_DATA_URL", fmt::format("http://127.0.0.1:{}", server_.bind_to_any_port("127.0.0.1")));
    environment_.set("no_proxy", "*");
    environment_.set("HOME", home_.path());
    environment_.set("KERATA_CACHE", home_ / "cache");
    environment_.set("KERATA_DATA", home_ / "own");
    environment_.set("KERAS_HOME", "");
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
  }
  ~Datasets() override { server_.stop(); }

  // Each of these writes a data set of one row whose label is `label`.
  std::filesystem::path put_npz(const std::filesystem::path& name, int label) const {
    std::filesystem::create_directories((home_ / name).parent_path());
    save_npz(home_ / name, {{"x_train", Array::zeros({1, 2})}, {"y_train", Array::full({1}, label)}});
    return home_ / name;
  }
  std::vector<data::PublishedFile> put_idx(const std::filesystem::path& folder, char label) const {
    std::filesystem::create_directories(home_ / folder);
    const std::string contents{0, 0, 8, 1, 0, 0, 0, 1, label};
    std::vector<data::PublishedFile> files;
    for (const char* name : {"train-images-idx3-ubyte", "train-labels.idx1-ubyte", "t10k-images-idx3-ubyte.gz",
                             "t10k-labels-idx1-ubyte"}) {
      write_file(home_ / folder / name, contents);
      files.push_back({name, data::sha256(contents)});
    }
    return files;
  }

  bool cache_is_empty() const { return std::filesystem::is_empty(home_ / "cache/datasets"); }

  test::TemporaryFolder home_;
  test::Environment environment_;
  test::CapturedLog log_;
  std::atomic<int> requests_ = 0;
  httplib::Server server_;
  std::jthread thread_;
};

TEST_F(Datasets, TheOwnFolderComesFirstThenTheCacheThenKeras) {
  put_npz(".keras/datasets/mnist.npz", 1);
  EXPECT_EQ(datasets::mnist().train.y.item(), 1);
  put_npz("cache/datasets/mnist.npz", 2);
  EXPECT_EQ(datasets::mnist().train.y.item(), 2);
  put_idx("own/mnist", 3);
  EXPECT_EQ(datasets::load("mnist").train.y.item(), 3);
  put_idx(".keras/datasets/fashion-mnist", 4);
  EXPECT_EQ(datasets::load("fashion-mnist").test.y.item(), 4);
  EXPECT_EQ(requests_, 0);
}

TEST_F(Datasets, ADownloadIsReportedAndMadeOnce) {
  const std::string archive = read_file(put_npz("site/digits.npz", 7));
  const data::PublishedDataset digits{"digits", {{"digits.npz", data::sha256(archive)}}};
  std::string last_report;
  const auto progress = [&](std::string_view file, std::int64_t received, std::int64_t total) {
    last_report = fmt::format("{} {}/{}", file, received, total);
  };
  EXPECT_EQ(load_published(digits, progress).train.y.item(), 7);
  EXPECT_EQ(last_report, fmt::format("digits.npz {0}/{0}", archive.size()));
  EXPECT_EQ(read_file(home_ / "cache/datasets/digits.npz"), archive);
  load_published(digits, progress);
  EXPECT_EQ(requests_, 1);
}

TEST_F(Datasets, OnlyTheMissingFilesAreDownloaded) {
  const data::PublishedDataset clothes{"clothes", put_idx("site", 5)};
  EXPECT_EQ(load_published(clothes, {}).test.y.item(), 5);
  std::filesystem::remove(home_ / "cache/datasets/clothes/t10k-labels-idx1-ubyte");
  EXPECT_EQ(load_published(clothes, {}).test.y.item(), 5);
  EXPECT_EQ(requests_, 5);
}

TEST_F(Datasets, AFailedDownloadLeavesNothingAndSaysWhatToPutWhere) {
  const std::string advice = "put it in " + (home_ / "cache/datasets").string();
  EXPECT_TRUE(rejects([] { datasets::mnist({}); }, {"404", "Fetch mnist.npz", advice}));
  put_npz("site/mnist.npz", 1);
  EXPECT_TRUE(rejects([] { datasets::mnist({}); }, {"checksum", "731c5ac6", advice}));
  EXPECT_TRUE(rejects([] { data::load_published({"cut", {{"cut.npz", ""}}}, {}); }, {"998 bytes", advice}));
  const test::DeadServer offline;
  environment_.set("KERATA_DATA_URL", offline.url());
  EXPECT_TRUE(rejects([] { datasets::mnist({}); }, {"connect", advice, "mnist-5k"}));
  EXPECT_TRUE(cache_is_empty());
}

TEST_F(Datasets, ADamagedCopyIsNamed) {
  std::filesystem::resize_file(put_npz(".keras/datasets/mnist.npz", 1), 100);
  EXPECT_TRUE(rejects([] { datasets::mnist(); }, {".keras/datasets/mnist.npz", "cut off", "Delete it"}));
}

TEST_F(Datasets, LoadSaysWhatIsWrongWithAPath) {
  const auto load = [&](const std::map<std::string, Array>& arrays) {
    save_npz(home_ / "a.npz", arrays);
    return datasets::load(home_ / "a.npz");
  };
  const Array two = Array::zeros({2});
  const auto [train, test] = load({{"x", two}});
  EXPECT_EQ(train.x, two);
  EXPECT_FALSE(train.y.defined() || test.x.defined());
  EXPECT_TRUE(rejects([&] { load({{"images", two}}); }, {"a.npz", "x_train", "holds images"}));
  EXPECT_TRUE(rejects([&] { load({{"x", two}, {"y", Array::zeros({3})}}); }, {"x has 2 rows", "y has 3"}));
  EXPECT_TRUE(rejects([&] { load({{"x", two}, {"y_test", two}}); }, {"no x_test"}));
  EXPECT_TRUE(rejects([&] { load({{"x", Array::zeros({0, 4})}}); }, {"no rows"}));
  EXPECT_TRUE(rejects([&] { datasets::load(home_ / "site"); }, {"train-images-idx3-ubyte"}));
  EXPECT_TRUE(rejects([] { datasets::load("cifar"); }, {"cifar", "mnist-5k"}));
}

TEST(Sha256, MatchesTheStandardsExample) {
  EXPECT_EQ(data::sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Mnist5k, IsSplitEvenlyAmongTheClasses) {
  const auto [train, test] = datasets::mnist_5k();
  for (const auto& [part, rows] : {std::pair(train, 4000), std::pair(test, 1000)}) {
    EXPECT_EQ(part.x.shape(), Shape({rows, 28, 28}));
    EXPECT_EQ(part.x.dtype(), DType::UInt8);
    ASSERT_EQ(part.y.shape(), Shape({rows}));
    for (int row = 0; row < rows; ++row) ASSERT_EQ(part.y.at(row), row % 10);
  }
}

TEST(Mnist5k, HoldsDistinctDigitsOfMnistWithTheirLabels) {
  const char* shared = std::getenv("KERATA_TEST_DATA");
  if (shared == nullptr) GTEST_SKIP() << "KERATA_TEST_DATA is not set";
  const auto image = [](const datasets::Examples& part, int row) {
    return std::string_view(reinterpret_cast<const char*>(part.x.bytes().data()) + row * 784, 784);
  };
  const datasets::Split whole = datasets::load(std::filesystem::path(shared) / "mnist");
  ASSERT_EQ(whole.train.x.shape(), Shape({60000, 28, 28}));
  std::map<std::string_view, double> labels;
  for (int row = 0; row < 60000; ++row) labels[image(whole.train, row)] = whole.train.y.at(row);
  const datasets::Split sample = datasets::mnist_5k();
  for (const datasets::Examples& part : {sample.train, sample.test}) {
    for (int row = 0; row < part.x.rows(); ++row) {
      const auto found = labels.extract(image(part, row));
      ASSERT_TRUE(found && found.mapped() == part.y.at(row)) << row;
    }
  }
}

}  // namespace
}  // namespace kerata
