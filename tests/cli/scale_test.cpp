#include "cli/program.h"
#include "core/file.h"
#include "core/format.h"
#include "kerata/kerata.h"

namespace kerata::test {
namespace {

class Scale : public ProgramTest {
 protected:
  Scale() {
    save_npz(folder_ / "bytes.npz", {{"x", bytes_}, {"y", Array::zeros({2, 1})}});
    save_npz(folder_ / "wide.npz", {{"x", bytes_.astype(DType::Int32)}, {"y", Array::zeros({2, 1})}});
    save_npz(folder_ / "floats.npz", {{"x", bytes_.astype(DType::Float32)}, {"y", Array::zeros({2, 1})}});
    save_npz(folder_ / "scaled.npz", {{"x", bytes_ / 200}, {"y", Array::zeros({2, 1})}});
    bring({Input({2})});
  }

  // A model that adds up what these layers give, and never learns.
  void bring(const std::vector<Sequential::Item>& start) const {
    Sequential model(start);
    model.add(Dense(1, {.kernel_initializer = "ones"}));
    model.compile({.optimizer = SGD({.learning_rate = 0}), .loss = "mae"});
    model.save(folder_ / "m.keras");
  }
  // It is 175 for the data as it is.
  double loss(const std::string& arguments) const { return json("evaluate " + arguments).at("loss").as_number(); }

  const Array bytes_{{2, 2}, std::vector<std::uint8_t>{0, 50, 200, 100}};
};

TEST_F(Scale, ABroughtModelThatDoesNotSayIsRefusedBytesAlone) {
  for (const std::string command : {"train", "evaluate", "predict --output p.npy", "bench"}) {
    EXPECT_TRUE(refuses(command + " m.keras --data bytes.npz", {"8-bit", "--scale 1/255"})) << command;
  }
  EXPECT_EQ(loss("m.keras --data bytes.npz --scale 1"), 175);
  EXPECT_EQ(loss("m.keras --data wide.npz"), 175);
  EXPECT_EQ(loss("m.keras --data floats.npz"), 175);
  EXPECT_NEAR(loss("m.keras --data scaled.npz --scale 1/200"), 0.875, 1e-6);
}

TEST_F(Scale, ThatOfTrainingIsSavedAndAppliesFromThenOn) {
  for (const std::string data : {"bytes.npz", "wide.npz", "floats.npz"}) {
    json("train m.keras --scale 1/200 --output first.keras --data " + data);
    json("train first.keras --data bytes.npz --output out.keras");
    for (const std::string rest :
         {"bytes.npz", "wide.npz", "scaled.npz", "floats.npz --scale 1/200", "scaled.npz --scale 1/200"}) {
      EXPECT_NEAR(loss("out.keras --data " + rest), 0.875, 1e-6) << data << ", then " << rest;
    }
    EXPECT_TRUE(refuses("predict out.keras --data floats.npz --output p.npy", {"float 50", "--scale 1/200"})) << data;
  }
  EXPECT_EQ(loss("out.keras --data floats.npz --scale 1"), 175);
  EXPECT_EQ(loss("out.keras --data bytes.npz --scale 1"), 175);
}

TEST_F(Scale, AModelThatTakesBytesOrScalesGetsThemAsTheyAre) {
  bring({Input({2}, {.dtype = DType::UInt8})});
  EXPECT_EQ(loss("m.keras --data bytes.npz"), 175);
  EXPECT_TRUE(refuses("evaluate m.keras --data bytes.npz --scale 1/255", {"uint8", "leave out --scale"}));
  bring({Input({2}), Sequential{Input({2}), Flatten()}, Rescaling(0.125)});
  EXPECT_EQ(loss("m.keras --data bytes.npz"), 175 / 8.0);
  bring({Input({2}), Normalization({.mean = {0, 0}, .variance = {2500, 2500}})});
  EXPECT_NEAR(loss("m.keras --data bytes.npz"), 3.5, 1e-5);
}

TEST_F(Scale, AModelThatDividesBytesItselfIsNotScaledTwice) {
  bring({Input({2}), Rescaling(1.0 / 250)});
  for (const std::string data : {"bytes.npz", "wide.npz", "floats.npz"})
    EXPECT_NEAR(loss("m.keras --scale 1/255 --data " + data), 0.7, 1e-6) << data;
  save_npz(folder_ / "deep.npz", {{"x", (bytes_ / 0.0625).astype(DType::Int32)}, {"y", Array::zeros({2, 1})}});
  EXPECT_NEAR(loss("m.keras --data deep.npz --scale 1/16"), 0.7, 1e-6);

  json("train m.keras --data bytes.npz --output out.keras");
  EXPECT_TRUE(refuses("evaluate out.keras --data scaled.npz", {"within -1..1", "--scale 255"}));
  EXPECT_NEAR(loss("out.keras --data scaled.npz --scale 200"), 0.7, 1e-6);
}

TEST_F(Scale, PartsOnDifferentScalesAreRefused) {
  const auto save = [&](const Array& train, const Array& test) {
    const Array y({2, 1}, {0, 1});
    save_npz(folder_ / "d.npz", {{"x_train", train}, {"y_train", y}, {"x_test", test}, {"y_test", y}});
  };
  const Array floats = bytes_.astype(DType::Float32);
  for (const auto& [train, test] : {std::pair(floats / 200, bytes_), {bytes_, floats / 200}, {floats / 200, floats}}) {
    save(train, test);
    EXPECT_TRUE(refuses("train dense:2 --data d.npz", {"test part", "another scale"}));
  }
  EXPECT_TRUE(refuses("train m.keras --data d.npz", {"test part", "another scale"}));
  save(bytes_, floats);
  json("train dense:2 --data d.npz --epochs 1");
}

TEST_F(Scale, PicturesThatAreStoredAsWideIntegersCountAsBytes) {
  const auto save = [&](const std::string& name, double value) {
    save_npz(folder_ / name, {{"x", Array::full({2, 8, 8}, value, DType::Int32)}, {"y", Array::zeros({2, 1})}});
  };
  save("pixels.npz", 200);
  save("counts.npz", 9);
  bring({Input({8, 8}), Flatten()});
  EXPECT_TRUE(refuses("evaluate m.keras --data pixels.npz", {"look like 8-bit images", "--scale 1/255"}));
  EXPECT_EQ(loss("m.keras --data pixels.npz --scale 1/200"), 64);
  EXPECT_EQ(loss("m.keras --data counts.npz"), 9 * 64);
}

TEST_F(Scale, ARunGoesOnWithTheScaleThatItHad) {
  for (const std::string data : {"wide", "floats"}) {
    const std::string train = fmt::format("train m.keras --data {0}.npz --checkpoint-dir {0}", data);
    json(train + " --scale 1/200");
    EXPECT_TRUE(refuses(train + " --scale 1/100", {"another --scale, 1/200"}));
    EXPECT_NEAR(json(train + " --epochs 2").at("history").at("loss").as_list().at(1).as_number(), 0.875, 1e-6);
  }
  EXPECT_TRUE(refuses("evaluate wide --data wide.npz", {"holds checkpoints", "--output"}));
}

TEST_F(Scale, AFirstLayerThatWasMadeForScaledInputsSettlesNothing) {
  bring({Input({2}), Normalization({.mean = {0.5, 0.5}, .variance = {0.1, 0.1}})});
  EXPECT_TRUE(refuses("evaluate m.keras --data bytes.npz", {"--scale"}));
  bring({Input({2}), Rescaling(2)});
  EXPECT_TRUE(refuses("evaluate m.keras --data bytes.npz", {"--scale"}));
}

TEST_F(Scale, AStreamOfImagesIsTreatedAsArraysAre) {
  std::filesystem::copy_file(KERATA_DATA_FIXTURES "/tfrecords/train-00000-of-00003", folder_ / "r.tfrecord");
  write_file(folder_ / "m.json", reference_model("mlp", {.max_width = 4}).model.to_json());
  EXPECT_TRUE(refuses("train m.json --data r.tfrecord", {"8-bit", "--scale"}));
  json("train m.json --data r.tfrecord --scale 1/100 --output out.keras");
  EXPECT_EQ(input_scale(load_model(folder_ / "out.keras")).value().divisor, 100);
  EXPECT_EQ(loss("out.keras --data r.tfrecord"), loss("out.keras --data r.tfrecord --scale 1/100"));
  EXPECT_NE(loss("out.keras --data r.tfrecord"), loss("out.keras --data r.tfrecord --scale 1/255"));
}

}  // namespace
}  // namespace kerata::test
