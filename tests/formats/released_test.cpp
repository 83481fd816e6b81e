// Files that Kerata 0.1 wrote: see released/0.1/write.py.

#include "core/file.h"
#include "data/zip.h"
#include "kerata/class_names.h"
#include "kerata/io.h"
#include "kerata/table_model.h"
#include "support/testing.h"

namespace kerata {
namespace {

class ReleasedModels : public ::testing::Test {
 protected:
  ReleasedModels() {
    const data::ZipReader archive(std::filesystem::path(KERATA_RELEASED_FILES) / "0.1/files.zip");
    for (const std::string& name : archive.names()) write_file(folder_ / name, archive.read(name));
  }

  // The plain model, with one of its compile settings changed.
  Model plain_with(const std::string& setting, const Config& value) const {
    const data::ZipReader archive(folder_ / "plain.keras");
    Config config = Config::parse(archive.read("config.json"));
    config.set("compile_config", Config(config.at("compile_config")).set(setting, value));
    data::ZipWriter copy(folder_ / "copy.keras");
    for (const std::string& name : archive.names())
      copy.add(name, name == "config.json" ? config.dump() : archive.read(name));
    copy.commit();
    return load_model(folder_ / "copy.keras");
  }
  void train(Model model) const {
    const auto rows = load_npz(folder_ / "rows.npz");
    model.fit(rows.at("x"), rows.at("y"), {.batch_size = 4, .verbose = 0, .shuffle = false});
  }

  test::TemporaryFolder folder_;
  test::CapturedLog log_;
};

TEST_F(ReleasedModels, TakeTheStepsThatTheirVersionTookNext) {
  for (const std::string name : {"plain", "stateful"}) {
    const Model model = load_model(folder_ / (name + ".keras"));
    const Arrays before = model.get_weights(), next = load_model(folder_ / (name + "-next.keras")).get_weights();
    train(model);
    EXPECT_LT(test::relative_error(test::change(before, model.get_weights()), test::change(before, next)),
              test::kChangeTolerance)
        << name;
    EXPECT_EQ(model.optimizer().iterations().to_array().item(), 8);
  }
  EXPECT_EQ(log_.text(), "");
}

TEST_F(ReleasedModels, KeepTheirTableEncodingThroughMoreTraining) {
  Model model = load_model(folder_ / "table.keras");
  const TableEncoding encoding = table_encoding(model).value_or(TableEncoding());
  const datasets::Examples rows = encoding.encode(Table::read(folder_ / "trees.csv"));
  EXPECT_LT(test::relative_error(model.predict(rows.x), load_npy(folder_ / "table.npy")), test::kOutputTolerance);
  const double steps = model.optimizer().iterations().to_array().item();
  model.fit(rows.x, rows.y, {.batch_size = 20, .verbose = 0});
  model.save(folder_ / "again.keras");
  const Model again = load_model(folder_ / "again.keras");
  EXPECT_EQ(again.optimizer().iterations().to_array().item(), steps + 2);
  EXPECT_EQ(table_encoding(again), encoding);
}

TEST_F(ReleasedModels, KeepTheirClassNames) {
  Model model = load_model(folder_ / "classes.keras");
  EXPECT_LT(test::relative_error(model.predict(load_npy(folder_ / "pixels.npy")), load_npy(folder_ / "classes.npy")),
            test::kOutputTolerance);
  model.save(folder_ / "again.keras");
  EXPECT_EQ(class_names(load_model(folder_ / "again.keras")), (std::vector<std::string>{"fig", "pear", "plum"}));
}

TEST_F(ReleasedModels, DoNotTrainWithWhatStoodInForAnUnsavedPart) {
  EXPECT_TRUE(test::rejects([&] { train(plain_with("optimizer", "rmsprop")); },
                            {"optimizer", "could not be saved", "compile"}));
  EXPECT_TRUE(test::rejects([&] { train(plain_with("loss", {})); }, {"loss", "could not save", "compile"}));
}

}  // namespace
}  // namespace kerata
