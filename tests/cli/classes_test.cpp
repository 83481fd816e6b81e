#include "cli/program.h"
#include "core/file.h"
#include "kerata/class_names.h"
#include "kerata/layers.h"

namespace kerata::test {
namespace {

class Classes : public ProgramTest {
 protected:
  void copy_fixture(const std::string& fixture, const std::string& name) const {
    std::filesystem::create_directories((folder_ / name).parent_path());
    std::filesystem::copy_file(KERATA_DATA_FIXTURES "/" + fixture, folder_ / name);
  }

  void write_images(const std::vector<std::string>& folders) const {
    for (const std::string& folder : folders) copy_fixture("images/mode_rgb.png", folder + "/a.png");
  }

  // It names no classes, and always answers with the last of four.
  void save_foreign_model(const Shape& sample) const {
    Sequential model{Input(sample), Rescaling(1.0 / 255), Flatten(), Dense(4, {.activation = "softmax"})};
    model.set_weights({Array::zeros({sample.elements(), 4}), Array({4}, {0, 0, 0, 9})});
    model.compile({.loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
    model.save(folder_ / "m.keras");
  }

  double accuracy(const std::string& flags) const {
    return json("evaluate m.keras " + flags).at("accuracy").as_number();
  }
};

TEST_F(Classes, AFolderThatLacksOneIsNotNumberedAnew) {
  save_foreign_model({2, 2, 3});
  write_images({"d/elm", "d/yew"});
  EXPECT_TRUE(refuses("evaluate m.keras --data d", {"2 of the model's 4 classes", "--classes"}));
  EXPECT_TRUE(refuses("train m.keras --data d --output n.keras", {"2 of the model's 4 classes", "--classes"}));
  EXPECT_EQ(accuracy("--data d --classes ash,elm,oak,yew"), 0.5);
  EXPECT_TRUE(refuses("evaluate m.keras --data d --classes ash,elm,oak,fir", {"yew is not one of the classes"}));

  write_images({"d"});
  json("predict m.keras --data d --classes ash,elm,oak,yew --output p.csv");
  for (const char* line : {"\nd/a.png,yew,", "\nd/elm/a.png,yew,"})
    EXPECT_TRUE(contains(read_file(folder_ / "p.csv"), line));

  write_images({"all/ash", "all/elm", "all/oak", "all/yew", "numbered/1", "numbered/2", "numbered/3", "numbered/10"});
  EXPECT_EQ(accuracy("--data all"), 0.25);
  EXPECT_TRUE(refuses("evaluate m.keras --data numbered", {"--classes 1,10,2,3", "--classes 1,2,3,10"}));
}

TEST_F(Classes, ATableThatLacksOneIsNotNumberedAnew) {
  save_foreign_model({1});
  write_file(folder_ / "t.csv", "height,tree\n3.5,elm\n2,yew\n4,yew\n1,yew\n");
  EXPECT_TRUE(refuses("evaluate m.keras --data t.csv --target tree", {"2 of the model's 4 classes", "--classes"}));
  EXPECT_EQ(accuracy("--data t.csv --target tree --classes ash,elm,oak,yew"), 0.75);
  json("predict m.keras --data t.csv --target tree --classes ash,elm,oak,yew --output p.csv");
  EXPECT_TRUE(contains(read_file(folder_ / "p.csv"), "probability_yew\nyew,"));

  write_file(folder_ / "u.csv", "height,tree\n3.5,ash\n2,elm\n4,oak\n1,Yew\n");
  EXPECT_TRUE(
      refuses("evaluate m.keras --data u.csv --target tree", {"--classes ash,elm,oak,Yew", "--classes Yew,ash"}));
  write_file(folder_ / "v.csv", "height,tree\n3.5,APAC\n2,EU\n4,US\n1,LATAM\n5,US\n");
  EXPECT_NEAR(accuracy("--data v.csv --target tree"), 0.4, 1e-6);
}

TEST_F(Classes, PartsAreToldFromClassesInAnySpelling) {
  const auto train = [&](const std::string& folder) {
    const Config result = json("train dense:2 --image-size 2 --epochs 1 --output m.keras --data " + folder);
    return std::pair(class_names(load_model(folder_ / "m.keras")), result.at("test"));
  };
  write_images({"a/TRAINING_set/elm", "a/TRAINING_set/yew", "a/Val/elm", "a/Val/yew", "a/seg_test/yew"});
  const auto [trees, test] = train("a");
  EXPECT_EQ(trees, (std::vector<std::string>{"elm", "yew"}));
  EXPECT_EQ(test.at("samples").as_integer(), 1);
  write_images({"b/bus", "b/train", "b/test_tube"});
  EXPECT_EQ(train("b").first, (std::vector<std::string>{"bus", "test_tube", "train"}));

  write_images({"a/spare/elm", "c/elm/train", "c/elm/Test", "c/yew/train", "e/elm", "e/yew", "e/Test"});
  EXPECT_TRUE(refuses("train dense:2 --data a", {"a/spare"}));
  EXPECT_TRUE(refuses("train dense:2 --data c", {"c/elm", "train/cat"}));
  EXPECT_TRUE(refuses("train dense:2 --data e", {"e/Test", "--classes"}));
  EXPECT_EQ(train("e --classes yew,Test,elm").first, (std::vector<std::string>{"yew", "Test", "elm"}));
}

TEST_F(Classes, PartsUnderUnknownNamesAreNoClasses) {
  write_images({"d/lern/elm", "d/lern/oak", "d/lern/yew", "d/probe/elm", "d/probe/yew"});
  EXPECT_TRUE(refuses("train dense:2 --data d", {"both hold elm and yew", "--classes lern,probe"}));
  json("train dense:2 --data d --image-size 2 --epochs 1 --classes lern,probe");
}

TEST_F(Classes, AnEmptyFolderIsOneWhereTheModelHasAnOutputForIt) {
  save_foreign_model({2, 2, 3});
  write_images({"d/elm", "d/oak", "d/yew"});
  std::filesystem::create_directory(folder_ / "d/ash");
  EXPECT_NEAR(accuracy("--data d"), 1.0 / 3, 1e-6);
  const Outcome outcome = run("train dense:2 --data d --image-size 2 --epochs 1");
  EXPECT_TRUE(contains(outcome.err, "names them: ash") && contains(outcome.err, "0 elm")) << outcome.err;
}

TEST_F(Classes, PatienceWatchesALoneValidationPart) {
  write_images({"d/train/elm", "d/train/yew", "d/val/elm"});
  copy_fixture("tfrecords/train-00000-of-00003", "r/train.tfrecord");
  copy_fixture("tfrecords/train-00002-of-00003", "r/val.tfrecord");
  for (const std::string data : {"d", "r"}) {
    const Config result = json("train mlp --epochs 1 --patience 1 --data " + data);
    EXPECT_NE(result.at("history").find("val_loss"), nullptr) << data;
    EXPECT_TRUE(result.at("test").is_null()) << "the rows that chose the epoch are no test";
  }
}

TEST_F(Classes, EveryTFRecordFileHasAPart) {
  copy_fixture("tfrecords/train-00000-of-00003", "r/Train.tfrecord");
  copy_fixture("tfrecords/train-00000-of-00003", "r/valid.tfrecord");
  copy_fixture("tfrecords/train-00002-of-00003", "r/TEST.tfrecord");
  const Config result = json("train mlp --data r --epochs 1 --output m.keras");
  EXPECT_EQ(result.at("test").at("samples").as_integer(), 5);
  EXPECT_NE(result.at("history").at("val_loss").as_list().at(0), result.at("test").at("loss"));
  copy_fixture("tfrecords/train-00002-of-00003", "r/unseen.tfrecord");
  EXPECT_TRUE(refuses("train mlp --data r", {"unseen.tfrecord", "which part"}));
}

}  // namespace
}  // namespace kerata::test
