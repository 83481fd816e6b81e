#include <cstring>
#include <fstream>
#include "core/file.h"
#include "kerata/layers.h"
#include "kerata/predictor.h"
#include "serving/agree.h"
#include "tensor/frozen/exported_model.h"
#include "train/serving/inference.h"

namespace kerata {
namespace {

using test::rejects;

class FrozenFile : public ::testing::Test {
 protected:
  void SetUp() override {
    const graph::Types inputs = train::as_batches(train::declared_rows(model));
    tensor::save_frozen(
        {"text", {"tokens"}, {"scores"}, tensor::freeze_with_open_sizes(train::inference_of(model), inputs)}, path);
  }

  const test::TemporaryFolder folder;
  const std::filesystem::path path = folder / "model.kerata";
  Model model = Sequential{Input({kAnySize}, {.dtype = DType::Int32}), Embedding(300, 6),
                           LSTM(5, {.return_sequences = true}), GlobalAveragePooling1D(), Dense(2)};
};

TEST_F(FrozenFile, PredictsAsTheModelDoes) {
  std::filesystem::rename(path, folder / "any name");
  const Predictor predictor(folder / "any name");
  EXPECT_EQ(predictor.inputs()[0].name, "tokens");
  EXPECT_EQ(predictor.outputs()[0].name, "scores");
  for (const Shape& shape : Shapes{{1, 1}, {37, 9}}) {
    const Array x = test::random_labels(shape, 1, 300);
    EXPECT_TRUE(agree(predictor.predict(x), model.predict(x)));
  }
  EXPECT_TRUE(rejects([&] { predictor.predict(Array::full({1, 3}, 300)); }, {"300", "0 to 299"}));
  EXPECT_EQ(Predictor(folder / "any name", {.input_shapes = {{4}}}).inputs()[0].shape, Shape{4});
}

TEST_F(FrozenFile, IsRefusedIfCutOrAltered) {
  const std::string whole = read_file(path);
  const auto opens = [&](const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
    Predictor{path};
  };
  for (std::size_t at = 0; at < whole.size(); at += at < 40 ? 1 : 499) {
    EXPECT_TRUE(rejects([&] { opens(whole.substr(0, at)); }, {"model.kerata", "cut short"})) << at;
    std::string altered = whole;
    altered[at] ^= 4;
    const bool is_length = at >= 16 && at < 24;
    EXPECT_TRUE(rejects([&] { opens(altered); }, {at < 8      ? "no frozen model"
                                                  : is_length ? "should have"
                                                              : "damaged"}))
        << at;
  }
  EXPECT_TRUE(rejects([&] { opens(whole + "x"); }, {"damaged"}));
  EXPECT_TRUE(rejects([&] { Predictor(folder / "absent.kerata"); }, {"absent.kerata", "No such file"}));
}

TEST_F(FrozenFile, IsCheckedBeyondItsChecksum) {
  const tensor::ExportedModel good = tensor::load_frozen(path);
  const auto is_refused = [&](const auto& spoil, const std::string& message) {
    tensor::ExportedModel spoilt = good;
    spoil(spoilt.function.graph, spoilt.function.graph.bodies.back());
    tensor::save_frozen(spoilt, path);
    return rejects([&] { Predictor{path}.predict(Array::zeros({2, 3})); }, {message});
  };
  EXPECT_TRUE(is_refused([](auto&, auto& main) { main.nodes.back().operands[0] = 1 << 20; }, "the operand"));
  EXPECT_TRUE(is_refused([](auto&, auto& main) { main.nodes.back().op = graph::Op::Exp; }, "exp takes"));
  EXPECT_TRUE(is_refused([](auto&, auto& main) { main.nodes[0].shape[1] = 0; }, "axis 1 of an input"));
  EXPECT_TRUE(is_refused([](auto&, auto& main) { main.results[0] = 0; }, "report"));
  EXPECT_TRUE(is_refused([](auto& graph, auto&) { graph.formulas.push_back({graph::Formula::Kind::Add, 9999, 0}); },
                         "formula"));
}

// keras_kerata.export wrote it, of a model that gives 2 * x + 1.
TEST(ReleasedFrozenFile, OpensAtVersion1) {
  const Predictor predictor(std::filesystem::path(KERATA_RELEASED) / "version-1.kerata");
  EXPECT_EQ(predictor.predict(Array({1, 3, 1}, {1, 2, 3})), Array({1, 3, 1}, {3, 5, 7}));
}

}  // namespace

}  // namespace kerata
