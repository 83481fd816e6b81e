#include "kerata/kerata.h"
#include "support/testing.h"

// What carries a sequence on from one call to the next, and cells of the user's.
namespace kerata::test {
namespace {

TEST(Stateful, TwoHalvesGiveWhatTheWholeDoes) {
  const Array x = random_array({3, 6, 2}, 1);
  Sequential whole{Input({6, 2}), LSTM(4)};
  Sequential halves{Input({3, 2}, {.batch_size = 3}), LSTM(4, {.stateful = true})};
  halves.set_weights(whole.get_weights());
  const TemporaryFolder folder;
  halves.save(folder / "halves.keras");
  for (Model model : {Model(halves), load_model(folder / "halves.keras")}) {
    const Array first = model.predict(slice(x, 1, 0, 3).to_array(), {.batch_size = 3});
    EXPECT_LT(relative_error({model.predict(slice(x, 1, 3, 6).to_array(), {.batch_size = 3})}, {whole.predict(x)}),
              1e-5);
    model.reset_state();
    EXPECT_EQ(model.predict(slice(x, 1, 0, 3).to_array(), {.batch_size = 3}), first);
    EXPECT_THROW(model.predict(random_array({2, 3, 2}, 1)), InputError);
  }
  EXPECT_THROW((Sequential{Input({3, 2}), GRU(2, {.stateful = true})}), InputError);
}

TEST(Stateful, TrainsTheSameOnTwoReplicas) {
  const auto trained = [](const Placement& placement) {
    set_random_seed(1);
    const DeviceScope scope(placement);
    Sequential model{Input({3, 2}, {.batch_size = 3}), GRU(2, {.stateful = true})};
    model.compile({.optimizer = "sgd", .loss = "mse"});
    model.fit(random_array({9, 3, 2}, 1), random_array({9, 2}, 2), {.batch_size = 3, .verbose = 0, .shuffle = false});
    return Arrays{model.get_weights()[1], model.states().at(0).to_array()};
  };
  EXPECT_LT(relative_error(trained(Placement::of_type("xla-cpu", 2)), trained({})), 1e-5);
}

struct TanhCell : RNNCell {
  Shapes state_shapes() const override { return {{3}}; }
  void build(const Shapes& inputs, const Arguments& /*arguments*/) override {
    kernel = add_weight("kernel", {inputs[0][-1], 3});
    recurrent = add_weight("recurrent", {3, 3});
  }
  Tensors call(const Tensors& inputs, Call& /*call*/) const override {
    const Tensor state = tanh(matmul(inputs[0], kernel) + matmul(inputs[1], recurrent));
    return {state, state};
  }
  Weight kernel, recurrent;
};

TEST(OwnCell, TrainsAsTheBuiltInLayerOfItsFormula) {
  const auto trained = [](const Layer& recurrent) {
    Sequential model{Input({4}, {.dtype = DType::Int32}), Embedding(5, 2, {.mask_zero = true}), recurrent};
    model.set_weights({random_array({5, 2}, 1), random_array({2, 3}, 2), random_array({3, 3}, 3)});
    model.compile({.optimizer = SGD({.learning_rate = 0.5}), .loss = "mse"});
    const Array words({3, 4}, std::vector<std::int32_t>{1, 0, 2, 3, 4, 4, 0, 0, 0, 0, 2, 1});
    model.fit(words, random_array({3, 4, 3}, 4), {.batch_size = 2, .verbose = 0, .shuffle = false});
    return model.get_weights();
  };
  EXPECT_LT(relative_error(trained(RNN(make_layer<TanhCell>(), {.return_sequences = true, .go_backwards = true})),
                           trained(SimpleRNN(3, {.use_bias = false, .return_sequences = true, .go_backwards = true}))),
            1e-5);
}

TEST(KeyValueCache, RefusesAttentionThatLooksAhead) {
  const Input x({kAnySize, 2});
  KeyValueCache cache(Model(x, MultiHeadAttention(1, 2)({x, x})), 4);
  EXPECT_THROW(cache(random_array({1, 2, 2}, 1)), InputError);
}

TEST(KeyValueCache, GivesWhatTheWholeSequenceDoes) {
  const Input words({kAnySize}, {.dtype = DType::Int32});
  const Arguments causal{.values = Config::Object{{"use_causal_mask", true}}};
  const Symbol embedded = Embedding(7, 4, {.embeddings_initializer = "glorot_uniform", .mask_zero = true})(words);
  const Symbol attended = MultiHeadAttention(2, 3)({embedded, embedded}, causal);
  const Symbol windowed = GroupedQueryAttention(2, 4, 2, {.sliding_window = 2})({attended, attended}, causal);
  Model model(words, LSTM(3, {.return_sequences = true})(windowed));
  const Array x({2, 5}, std::vector<std::int32_t>{1, 2, 3, 4, 5, 6, 0, 2, 2, 1});

  KeyValueCache cache(model, 6);
  for (int round = 0; round < 2; ++round) {
    Tensors parts;
    for (const auto& [first, last] : {std::pair(0, 3), std::pair(3, 4), std::pair(4, 5)})
      parts.push_back(cache(slice(x, 1, first, last)));
    EXPECT_LT(relative_error({concatenate(parts, 1).to_array()}, {model.predict(x)}), 1e-5);
    EXPECT_THROW(cache(slice(x, 1, 0, 2)).to_array(), InputError);
    cache.reset();
  }
}

}  // namespace
}  // namespace kerata::test
