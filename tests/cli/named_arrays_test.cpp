#include <fstream>
#include "cli/program.h"
#include "kerata/io.h"

namespace kerata::test {
namespace {

class NamedArrays : public ProgramTest {
 protected:
  NamedArrays() {
    const Input price({2}, {.name = "price"}), size({3}, {.name = "size <&>"});
    const Symbol hidden = Concatenate()({Dense(2)(price), size});
    model_ = Model({price, size}, {Dense(1, {.name = "rent"})(hidden), Dense(2, {.name = "fees"})(hidden)});
    model_.compile({.optimizer = "sgd", .loss = "mse"});
    model_.save(folder_ / "two.keras");
    save_npz(folder_ / "data.npz", arrays_);
  }

  Model model_;
  std::map<std::string, Array> arrays_{{"price", random_array({6, 2}, 1)},
                                       {"size <&>", random_array({6, 3}, 2)},
                                       {"rent", random_array({6, 1}, 3)},
                                       {"fees", random_array({6, 2}, 4)}};
};

TEST_F(NamedArrays, TrainEvaluateAndPredictAsTheLibraryDoes) {
  const Arrays x{arrays_["price"], arrays_["size <&>"]}, y{arrays_["rent"], arrays_["fees"]};
  model_.fit(x, y, {.verbose = 0, .shuffle = false});
  json("train two.keras --data data.npz --no-shuffle --output trained.keras");
  EXPECT_EQ(load_model(folder_ / "trained.keras").get_weights(), model_.get_weights());
  EXPECT_TRUE(contains(run("evaluate trained.keras --data data.npz").out, "fees_loss"));
  json("predict trained.keras --data data.npz --output out.npz");
  EXPECT_EQ(load_npz(folder_ / "out.npz").at("fees"), model_.predict_all(x)[1]);
  EXPECT_TRUE(refuses("predict two.keras --data data.npz --output out.npy", {"2 outputs", ".npz"}));
}

TEST_F(NamedArrays, ThatAreMissingOrLeftOverAreNamed) {
  arrays_["rent_tset"] = arrays_["rent"];
  save_npz(folder_ / "extra.npz", arrays_);
  EXPECT_TRUE(refuses("train two.keras --data extra.npz", {"rent_tset", "belongs to no part"}));
  arrays_.erase("fees");
  save_npz(folder_ / "short.npz", arrays_);
  EXPECT_TRUE(refuses("train two.keras --data short.npz", {"no array \"fees\"", "price"}));
}

TEST_F(NamedArrays, SummaryDrawsEachLayerWithItsNameAsText) {
  json("summary two.keras --plot graph.svg");
  std::ifstream file(folder_ / "graph.svg");
  const std::string svg{std::istreambuf_iterator<char>(file), {}};
  for (const char* part : {">rent<", ">size &lt;&amp;&gt;<", "Concatenate"}) EXPECT_TRUE(contains(svg, part)) << part;
}

}  // namespace
}  // namespace kerata::test
