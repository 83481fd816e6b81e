#include <hdf5.h>
#include <sys/resource.h>

#include <iostream>
#include <random>

#include "core/file.h"
#include "data/zip.h"
#include "kerata/layers.h"
#include "kerata/model.h"
#include "support/testing.h"

namespace kerata {
namespace {

std::string replaced(std::string text, const std::string& part, const std::string& replacement) {
  const std::size_t place = text.find(part);
  if (place == std::string::npos) throw std::logic_error(part + " is not in " + text);
  return text.replace(place, part.size(), replacement);
}

// A good archive's entries, for a test to spoil.
class BadFiles : public ::testing::Test {
 protected:
  static constexpr const char* kBias = "layers/dense/vars/1";

  BadFiles() {
    reset_layer_names();
    const Input x({4}, {.name = "x"});
    const Symbol hidden = Dense(3, {.name = "first"})(x);
    Model model(x, Add()({hidden, Dense(3, {.name = "second"})(hidden)}));
    model.compile({.optimizer = "adam", .loss = "mse", .metrics = {"mae"}});
    model.save(path_);
    const data::ZipReader archive(path_);
    for (const std::string& name : archive.names()) entries_[name] = archive.read(name);
  }

  Model load() const {
    data::ZipWriter archive(path_);
    for (const auto& [name, contents] : entries_) archive.add(name, contents);
    archive.commit();
    return load_model(path_);
  }
  ::testing::AssertionResult refused(std::vector<std::string> parts) const {
    parts.emplace_back("model.keras");
    return test::rejects([&] { load(); }, parts);
  }
  void edit_config(const std::string& part, const std::string& replacement) {
    entries_["config.json"] = replaced(entries_["config.json"], part, replacement);
  }
  void edit_weights(const std::function<void(hid_t)>& edit) {
    write_file(folder_ / "edited.h5", entries_["model.weights.h5"]);
    const hid_t file = H5Fopen((folder_ / "edited.h5").c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
    edit(file);
    H5Fclose(file);
    entries_["model.weights.h5"] = read_file(folder_ / "edited.h5");
  }
  // Puts a dataset that was never written at `path`.
  void put_dataset(
      const char* path, hsize_t size, hid_t type, const std::function<void(hid_t)>& set_up = [](hid_t) {}) {
    edit_weights([&](hid_t file) {
      if (H5Lexists(file, path, H5P_DEFAULT) > 0) H5Ldelete(file, path, H5P_DEFAULT);
      const hid_t space = H5Screate_simple(1, &size, nullptr), properties = H5Pcreate(H5P_DATASET_CREATE);
      set_up(properties);
      H5Dclose(H5Dcreate2(file, path, type, space, H5P_DEFAULT, properties, H5P_DEFAULT));
      H5Pclose(properties);
      H5Sclose(space);
    });
  }

  test::TemporaryFolder folder_;
  std::filesystem::path path_ = folder_ / "model.keras";
  std::map<std::string, std::string> entries_;
};

TEST_F(BadFiles, WhatIsNoModelIsNamed) {
  const auto refuses = [&](const std::string& contents, const std::string& cause) {
    write_file(folder_ / "other", contents);
    return test::rejects([&] { load_model(folder_ / "other"); }, {"other", cause});
  };
  EXPECT_TRUE(refuses("", "empty"));
  EXPECT_TRUE(refuses("version https://git-lfs", "starts like none"));
  EXPECT_TRUE(refuses("{\"class_name\": ", "JSON"));
  EXPECT_TRUE(refuses(R"({"class_name": "MyNet", "config": {}})", "MyNet"));
  EXPECT_TRUE(refuses(entries_["model.weights.h5"], "load_weights"));
  EXPECT_TRUE(test::rejects([&] { load_model(folder_ / "absent.keras"); }, {"absent.keras"}));
  EXPECT_TRUE(test::rejects([&] { load_model(folder_.path()); }, {"folder"}));
}

TEST_F(BadFiles, ACutOffFileIsRefusedAndHdf5PrintsNothing) {
  const std::string archive = read_file(path_), weights = entries_["model.weights.h5"];
  Model model = load();
  ::testing::internal::CaptureStderr();
  for (std::size_t part = 1; part < 10; ++part) {
    write_file(path_, archive.substr(0, archive.size() * part / 10));
    EXPECT_TRUE(test::rejects([&] { load_model(path_); }, {"model.keras", "cut off"}));
    entries_["model.weights.h5"] = weights.substr(0, weights.size() * part / 10);
    EXPECT_TRUE(refused({"model.weights.h5", "cut off"}));
    write_file(folder_ / "cut.weights.h5", entries_["model.weights.h5"]);
    EXPECT_TRUE(test::rejects([&] { model.load_weights(folder_ / "cut.weights.h5"); }, {"cut.weights.h5", "cut off"}));
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
}

TEST_F(BadFiles, AFlippedBitFailsTheChecksum) {
  std::string archive = read_file(path_);
  archive[archive.size() / 2] ^= 1;
  write_file(path_, archive);
  EXPECT_TRUE(test::rejects([&] { load_model(path_); }, {"model.weights.h5", "damaged"}));
}

TEST_F(BadFiles, AMissingEntryIsNamed) {
  for (const char* name : {"model.weights.h5", "config.json", "metadata.json"}) {
    entries_.erase(name);
    EXPECT_TRUE(refused({name}));
  }
}

TEST_F(BadFiles, MissingMisshapenAndSpareWeightsAreNamed) {
  put_dataset(kBias, hsize_t{1} << 40, H5T_NATIVE_FLOAT);
  EXPECT_TRUE(refused({kBias, "(1099511627776", "first/bias", "(3"}));
  put_dataset(kBias, 3, H5T_C_S1);
  EXPECT_TRUE(refused({kBias, "not plain numbers"}));
  edit_weights([](hid_t file) { H5Lmove(file, kBias, file, "layers/dense/vars/7", H5P_DEFAULT, H5P_DEFAULT); });
  EXPECT_TRUE(refused({"layers/dense/vars/1 is missing", "first/bias", "layers/dense/vars/7 belongs to no weight"}));
}

TEST_F(BadFiles, AWeightThatWasNeverWrittenIsNotReadAsZeros) {
  put_dataset(kBias, 3, H5T_NATIVE_FLOAT);
  EXPECT_TRUE(refused({kBias, "never written"}));
}

TEST_F(BadFiles, NoOtherFileIsRead) {
  const std::string other = (folder_ / "other.h5").string();
  write_file(other, entries_["model.weights.h5"]);
  put_dataset(kBias, 3, H5T_NATIVE_FLOAT, [&](hid_t list) { H5Pset_external(list, other.c_str(), 0, 12); });
  EXPECT_TRUE(refused({kBias, "another file"}));
  put_dataset(kBias, 3, H5T_NATIVE_FLOAT, [&](hid_t list) {
    const hsize_t size = 3;
    const hid_t space = H5Screate_simple(1, &size, nullptr);
    H5Pset_virtual(list, space, other.c_str(), kBias, space);
    H5Sclose(space);
  });
  EXPECT_TRUE(refused({kBias, "another file"}));
  edit_weights([&](hid_t file) {
    H5Ldelete(file, "layers", H5P_DEFAULT);
    H5Lcreate_external(other.c_str(), "layers", file, "layers", H5P_DEFAULT, H5P_DEFAULT);
  });
  EXPECT_TRUE(refused({kBias, "missing"}));
}

// Some versions of Keras joined the parts of a layer's path with the system's separator.
TEST_F(BadFiles, PathsFromWindowsAreRead) {
  const Arrays weights = load().get_weights();
  edit_weights([](hid_t file) {
    H5Lmove(file, "layers/dense", file, "layers\\dense", H5P_DEFAULT, H5P_DEFAULT);
    H5Lmove(file, "layers/dense_1", file, "layers\\dense_1", H5P_DEFAULT, H5P_DEFAULT);
  });
  EXPECT_EQ(load().get_weights(), weights);
}

TEST_F(BadFiles, ANewerFormatIsRefused) {
  entries_["metadata.json"] = replaced(entries_["metadata.json"], "\"kerata_format\": 2", "\"kerata_format\": 3");
  EXPECT_TRUE(refused({"format 3", "newer Kerata"}));
}

TEST_F(BadFiles, EveryUnknownLayerAndOptionIsListed) {
  edit_config("\"Add\"", "\"Lambda\"");
  edit_config("\"units\": 3", R"("quantization_config": 2, "colour": "red", "units": 3)");
  edit_config("\"sparse\": false", "\"sparse\": true");
  EXPECT_TRUE(refused({"Lambda", "first", "quantization_config", "colour", "x: sparse"}));
}

TEST_F(BadFiles, ABrokenGraphIsRefused) {
  edit_config(R"("keras_history": ["x")", R"("keras_history": ["second")");
  EXPECT_TRUE(refused({"depends on its own output"}));
  edit_config(R"("keras_history": ["second")", R"("keras_history": ["nowhere")");
  EXPECT_TRUE(refused({"nowhere"}));
}

TEST_F(BadFiles, UnknownCompileSettingsAreRefusedOnlyWhenTheyAreNeeded) {
  const Array x = test::random_array({2, 4}, 1), y = test::random_array({2, 3}, 2);
  const test::CapturedLog log;
  edit_config("\"Adam\"", "\"Ftrl\"");
  edit_config(R"("metrics": [)", R"("metrics": ["my_metric", )");
  EXPECT_EQ(load().evaluate(x, y, {.verbose = 0}).names(), (std::vector<std::string>{"loss", "mae"}));
  EXPECT_TRUE(log.has("Ftrl") && log.has("my_metric")) << log.text();
  EXPECT_TRUE(test::rejects([&] { load().fit(x, y, {.verbose = 0}); }, {"optimizer", "Ftrl"}));
  edit_config("\"MeanSquaredError\"", "\"MyLoss\"");
  EXPECT_EQ(load().predict(x).shape(), y.shape());
  EXPECT_TRUE(test::rejects([&] { load().evaluate(x, y, {.verbose = 0}); }, {"loss", "MyLoss"}));
}

TEST_F(BadFiles, OptimizerStateIsKeptForALayerThatWasFrozenAfterwards) {
  const test::CapturedLog log;
  edit_config(R"("name": "first", "trainable": true)", R"("name": "first", "trainable": false)");
  // The last of Adam's variables: two scalars, then two slots for each of four weights.
  put_dataset("optimizer/vars/9", 3, H5T_NATIVE_FLOAT, [](hid_t list) {
    const float value = 7;
    H5Pset_fill_value(list, H5T_NATIVE_FLOAT, &value);
    H5Pset_alloc_time(list, H5D_ALLOC_TIME_EARLY);
  });
  const Model model = load();
  EXPECT_EQ(model.optimizer().variables(model.trainable_weights()).back().to_array(), Array::full({3}, 7));
  EXPECT_EQ(log.text(), "");
}

TEST_F(BadFiles, OptimizerStateForOtherWeightsStopsTraining) {
  const test::CapturedLog log;
  edit_weights([](hid_t file) { H5Ldelete(file, "optimizer/vars/9", H5P_DEFAULT); });
  const Array x = test::random_array({2, 4}, 1), y = test::random_array({2, 3}, 2);
  EXPECT_TRUE(test::rejects([&] { load().fit(x, y, {.verbose = 0}); }, {"optimizer", "other weights", "compile"}));
}

TEST_F(BadFiles, SizesPastTheLimitsAreRefused) {
  const std::string config = entries_["config.json"];
  entries_["config.json"] += std::string(17 << 20, ' ');
  EXPECT_TRUE(refused({"config.json", "limit"}));
  entries_["config.json"] = config;
  edit_config("\"units\": 3", "\"units\": 1000000000000");
  EXPECT_TRUE(test::rejects([&] { load(); }, {"model.keras"}));

  // Each level uses the one below it twice.
  std::string nested = R"({"class_name": "Dense", "config": {"units": 1}, "inbound_nodes": [[], []]})";
  for (int level = 0; level < 40; ++level) {
    nested.insert(0, R"({"class_name": "Functional", "inbound_nodes": [[], []], "config": {"layers": [)").append("]}}");
  }
  EXPECT_TRUE(test::rejects([&] { model_from_json(nested); }, {"limit", "calls"}));
}

TEST_F(BadFiles, WeightsThatUnpackToTooMuchAreRefusedUnread) {
  std::string archive = read_file(path_);
  const std::size_t record = archive.rfind("model.weights.h5") - 46;  // In the central directory.
  archive.replace(record + 24, 4, "\0\0\0\x7F", 4);                   // Its unpacked size.
  write_file(path_, archive);
  EXPECT_TRUE(test::rejects([&] { load_model(path_); }, {"model.weights.h5", "limit", "27 parameters"}));
}

// In a fresh process, since Kerata reads the cap once.
TEST(BadFilesUnderAMemoryCap, AModelTooLargeIsRefusedBeforeItsWeightsAreRead) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto load_under_cap = [] {
    const rlimit cap{rlim_t{1} << 30, rlim_t{1} << 30};
    setrlimit(RLIMIT_AS, &cap);
    int status = 0;
    {
      const test::TemporaryFolder folder;
      data::ZipWriter archive(folder / "large.keras");
      archive.add("metadata.json", "{}");
      archive.add("config.json", Sequential{Input({20'000}), Dense(20'000)}.to_json());
      archive.commit();
      try {
        load_model(folder / "large.keras");
      } catch (const InputError& error) {
        std::cerr << error.what();
        status = 2;
      }
    }
    std::_Exit(status);
  };
  EXPECT_EXIT(load_under_cap(), ::testing::ExitedWithCode(2), "large.keras.*too large for memory");
}

// `config` with its value number `place` in reading order, counted down on the way, replaced.
Config with_value(const Config& config, int& place, const Config& value) {
  if (place-- == 0) return value;
  if (config.is_list()) {
    Config::List items;
    for (const Config& item : config.as_list()) items.push_back(with_value(item, place, value));
    return items;
  }
  if (!config.is_object()) return config;
  Config::Object members;
  for (const auto& [key, member] : config.as_object()) members.emplace_back(key, with_value(member, place, value));
  return members;
}

TEST_F(BadFiles, AnOddValueInAnyPlaceOfAConfigLoadsOrIsAnInputError) {
  const test::CapturedLog quiet;
  const Config odd_values = Config::parse(R"([null, -1, 9000000000000000000, "x", [], {}, [[]], ["x", 0, 5]])");
  const Sequential stack{Input({4}), Sequential{Dense(2)}};
  std::mt19937 random(1);
  int loaded = 0, refusals = 0;
  for (const Config& config : {Config::parse(entries_["config.json"]), Config::parse(stack.to_json())}) {
    for (int trial = 0, left = -1; left < 0; ++trial) {
      left = trial / 2;
      const Config& value = odd_values.as_list()[random() % odd_values.as_list().size()];
      try {
        model_from_json(with_value(config, left, value).dump()).to_json();
        ++loaded;
      } catch (const InputError&) {
        ++refusals;
      }
    }
  }
  EXPECT_GT(loaded, 50);
  EXPECT_GT(refusals, 100);
}

}  // namespace
}  // namespace kerata
