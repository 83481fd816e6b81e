#include "core/file.h"
#include "kerata/datasets.h"
#include "kerata/io.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

class Parts : public ::testing::Test {
 protected:
  // Each array holds its place in the list.
  std::filesystem::path save(const std::vector<std::string>& names, bool as_folder) {
    const std::filesystem::path path = folder_ / (std::to_string(saved_++) + (as_folder ? "" : ".npz"));
    std::map<std::string, Array> arrays;
    for (std::size_t i = 0; i < names.size(); ++i) arrays[names[i]] = Array::full({2}, static_cast<double>(i));
    if (!as_folder) {
      save_npz(path, arrays);
      return path;
    }
    std::filesystem::create_directory(path);
    for (const auto& [name, array] : arrays) save_npy(path / (name + ".npy"), array);
    return path;
  }

  TemporaryFolder folder_;
  int saved_ = 0;
};

TEST_F(Parts, EachArrayGoesWhereItsNameSays) {
  for (const std::vector<std::string>& names : std::vector<std::vector<std::string>>{
           {"x", "y", "sample_weight", "x_val", "y_val", "sample_weight_val", "X_test", "Y_test", "w_test"},
           {"trainX", "trainY", "train_weights", "xvalid", "yvalid", "valid_w", "TEST_X", "TEST_Y",
            "test-sample-weights"},
           {"train_images", "train_labels", "w_train", "dev_data", "dev_targets", "w_dev", "x_testing", "y_testing",
            "w_test"},
       }) {
    for (const bool as_folder : {false, true}) {
      const datasets::Split split = datasets::load(save(names, as_folder));
      double place = 0;
      for (const datasets::Examples& part : {split.train, split.validation, split.test}) {
        for (const Array& array : {part.x, part.y, part.sample_weight})
          EXPECT_EQ(array, Array::full({2}, place++)) << names[0];
      }
    }
  }
}

TEST_F(Parts, AnArrayWithNoPlaceIsRefusedByName) {
  for (const bool as_folder : {false, true}) {
    const auto refuses = [&](const std::vector<std::string>& names, const std::vector<std::string>& parts) {
      return rejects([&] { datasets::load(save(names, as_folder)); }, parts);
    };
    EXPECT_TRUE(refuses({"x", "y", "mask", "x2"}, {"mask", "x2", "would not be used"}));
    EXPECT_TRUE(refuses({"x", "x_train", "y"}, {"x_train", "the same array"}));
    EXPECT_TRUE(refuses({"x", "y", "y_val"}, {"y_val", "no x_val"}));
  }
  save_npz(folder_ / "a.npz", {{"x", Array::zeros({2})}, {"sample_weight", Array::zeros({3})}});
  EXPECT_TRUE(rejects([&] { datasets::load(folder_ / "a.npz"); }, {"x has 2 rows", "sample_weight has 3"}));

  const std::filesystem::path folder = save({"x", "y"}, true);
  std::filesystem::rename(save({"x", "y"}, true), folder / "Test");
  EXPECT_TRUE(rejects([&] { datasets::load(folder); }, {"Test would not be used"}));
}

TEST_F(Parts, AnArrayThatIsPlainlyNoTrainingDataIsPassedOver) {
  const std::filesystem::path folder = save({"x", "y", "weights", "row_ids", "y_pred", "words"}, true);
  save_npy(folder / "mean.npy", Array::zeros({3}));
  std::string text = read_file(folder / "words.npy");
  write_file(folder / "words.npy", text.replace(text.find("<f4"), 3, "<U1"));
  EXPECT_EQ(datasets::load(folder).train.sample_weight, Array::full({2}, 2));
  save_npy(folder / "weights.npy", Array::zeros({3}));
  EXPECT_FALSE(datasets::load(folder).train.sample_weight.defined());

  save_npz(folder_ / "a.npz", {{"x", Array::zeros({2, 4})}, {"unseen", Array::zeros({3, 4})}});
  EXPECT_TRUE(rejects([&] { datasets::load(folder_ / "a.npz"); }, {"unseen would not be used"}));
}

TEST_F(Parts, IdxFilesOfEveryPartAreRead) {
  const auto put = [&](const std::string& name, char value) {
    write_file(folder_ / name, std::string{0, 0, 8, 1, 0, 0, 0, 1, value});
  };
  put("train-images-idx3-ubyte", 1);
  put("train-images-idx3-ubyte.gz", 1);
  put("val-images.idx3-ubyte", 2);
  put("test-images-idx3-ubyte", 3);
  const datasets::Split split = datasets::load(folder_.path());
  EXPECT_EQ(split.validation.x.item(), 2);
  EXPECT_EQ(split.test.x.item(), 3);
  put("extra-images-idx3-ubyte", 4);
  EXPECT_TRUE(rejects([&] { datasets::load(folder_.path()); }, {"extra-images-idx3-ubyte would not be used"}));
}

TEST(PartNames, AreFoundInAnyUsualSpelling) {
  using datasets::Part;
  for (const auto& [name, part, only] :
       std::vector<std::tuple<std::string, Part, bool>>{{"TRAIN", Part::Train, true},
                                                        {"Training Data", Part::Train, true},
                                                        {"testset", Part::Test, true},
                                                        {"val2017", Part::Validation, true},
                                                        {"TestImages", Part::Test, true},
                                                        {"seg_test", Part::Test, false},
                                                        {"bullet_train", Part::Train, false}}) {
    const auto found = datasets::part_in_name(name);
    EXPECT_TRUE(found && found->part == part && found->says_only_that == only) << name;
  }
  for (const char* name : {"trainers", "contest", "invalid", "valley", ""})
    EXPECT_FALSE(datasets::part_in_name(name)) << name;
}

}  // namespace
}  // namespace kerata::test
