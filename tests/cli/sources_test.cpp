#include <fstream>

#include "cli/program.h"
#include "core/file.h"
#include "kerata/io.h"

namespace kerata::test {
namespace {

class Sources : public ProgramTest {
 protected:
  void copy(const std::string& fixture, const std::string& name) const {
    std::filesystem::create_directories((folder_ / name).parent_path());
    std::filesystem::copy_file(KERATA_DATA_FIXTURES "/" + fixture, folder_ / name);
  }

  void write_pictures(const std::string& folder) const {
    for (int i = 0; i < 6; ++i) {
      copy(i % 2 == 0 ? "images/mode_rgb.png" : "images/mode_rgb.jpg",
           folder + "/colour/" + std::to_string(i) + ".png");
      copy(i % 2 == 0 ? "images/mode_l.png" : "images/mode_l.jpg",
           folder + "/grey, plain/" + std::to_string(i) + ".jpg");
    }
  }

  void write_records() const {
    copy("tfrecords/train-00000-of-00003", "records/train-00000-of-00002");
    copy("tfrecords/train-00001-of-00003", "records/train-00001-of-00002");
    copy("tfrecords/train-00002-of-00003", "records/test.tfrecord.gz");
  }
};

TEST_F(Sources, AConvModelLearnsAFolderAndKeepsItsClassNames) {
  write_pictures("pictures");
  const Outcome trained =
      run("train conv:4,8 --data pictures --image-size 12x16 --epochs 40 --validation-split 0.25 --output m.keras");
  ASSERT_EQ(trained.exit_code, 0) << trained.err;
  EXPECT_TRUE(contains(trained.err, "Classes: 0 colour (6), 1 grey, plain (6)")) << trained.err;

  copy("images/mode_l.png", "few/grey, plain/a.png");  // Its only class, and yet not label 0.
  EXPECT_EQ(json("evaluate m.keras --data few").at("accuracy").as_number(), 1);

  copy("images/mode_rgb.png", "new/a.png");
  copy("images/mode_l.png", "new/b.png");
  EXPECT_EQ(run("predict m.keras --data new --output out.csv").exit_code, 0);
  const std::string csv = read_file(folder_ / "out.csv");
  EXPECT_TRUE(csv.starts_with("file,class,output_0,output_1\nnew/a.png,colour,")) << csv;
  EXPECT_TRUE(contains(csv, "\nnew/b.png,\"grey, plain\",")) << csv;

  copy("images/mode_l.png", "few/sepia/a.png");
  EXPECT_TRUE(refuses("evaluate m.keras --data few", {"sepia", "not one of the classes"}));
}

TEST_F(Sources, AReferenceModelGetsImagesAtItsOwnSize) {
  write_pictures("pictures/train");
  write_pictures("pictures/val");
  EXPECT_EQ(json("train mlp --data pictures --epochs 1").at("test").at("samples").as_number(), 12);
  EXPECT_TRUE(refuses("train nonneg --data pictures", {"(57,)", "not that of an image"}));
  EXPECT_TRUE(refuses("train mlp --data pictures --image-size 32", {"32x32", "(28, 28)"}));
  EXPECT_TRUE(refuses("train conv:8,x --data pictures", {"conv:8,x", "whole number"}));
  EXPECT_EQ(json("train dense:8 --data pictures --image-size 6 --epochs 1").at("test").at("samples").as_number(), 12);
  write_file(folder_ / "pictures/val/colour/bad.png", "text");
  EXPECT_TRUE(refuses("train mlp --data pictures", {"bad.png", "neither a PNG nor a JPEG"}));
}

TEST_F(Sources, TFRecordsAreStreamed) {
  write_records();
  const Config trained = json("train mlp --data records --epochs 2 --output m.keras");
  EXPECT_EQ(trained.at("test").at("samples").as_number(), 5);
  // In mlp's own batches, for another size would sum in another order.
  EXPECT_EQ(json("evaluate m.keras --data records/test.tfrecord.gz --batch-size 1024").at("loss"),
            trained.at("test").at("loss"));
  EXPECT_EQ(json("predict m.keras --data 'records/*' --output p.npy").at("samples").as_number(), 12);
  EXPECT_NE(json("train mlp --data records --epochs 1 --validation-split 0.3").at("history").find("val_loss"), nullptr);
}

TEST_F(Sources, BadTFRecordsAreRefused) {
  write_records();
  EXPECT_TRUE(refuses("train mlp --data records --label-feature digit", {"no feature \"digit\"", "\"label\""}));
  EXPECT_TRUE(refuses("train mlp --data records --input-feature floats", {"(28, 28)", "(6,)"}));
  EXPECT_TRUE(refuses("train mlp --data 'absent-*'", {"no file matches"}));
  std::ofstream(folder_ / "records/train-00000-of-00002", std::ios::app) << "more";
  EXPECT_TRUE(refuses("train mlp --data records --output m.keras", {"train-00000", "record 7", "cut off"}));
}

}  // namespace
}  // namespace kerata::test
