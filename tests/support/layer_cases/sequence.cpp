#include "kerata/layers.h"
#include "support/layer_cases/families.h"

namespace kerata::test {

std::vector<LayerCase> sequence_layer_cases() {
  const Arguments two_states{.keywords = {"initial_state", "initial_state"}};
  return {
      {"SimpleRNN", MAKE_LAYER(SimpleRNN(3)), {kSequence}, {{3}}},
      {"SimpleRNNBackwards",
       MAKE_LAYER(SimpleRNN(3, {.return_sequences = true, .go_backwards = true})),
       {kSequence, kStepMask},
       {{5, 3}},
       kMasked},
      {"LSTM", MAKE_LAYER(LSTM(3, {.dropout = 0.3})), {kSequence, kStepMask}, {{3}}, kMasked},
      {"LSTMWithStates",
       MAKE_LAYER(LSTM(3, {.return_sequences = true, .return_state = true})),
       {kSequence, kState, kState},
       {{5, 3}, {3}, {3}},
       two_states},
      {"LSTMRecurrentDropout",
       MAKE_LAYER(LSTM(3, {.use_bias = false, .dropout = 0.2, .recurrent_dropout = 0.3})),
       {kSequence},
       {{3}}},
      {"GRU", MAKE_LAYER(GRU(3, {.return_sequences = true})), {kSequence, kStepMask}, {{5, 3}}, kMasked},
      {"GRUResetBefore", MAKE_LAYER(GRU(3, {.recurrent_dropout = 0.3, .reset_after = false})), {kSequence}, {{3}}},
      {"Bidirectional",
       MAKE_LAYER(Bidirectional(LSTM(3, {.return_sequences = true}))),
       {kSequence, kStepMask},
       {{5, 6}},
       kMasked},
      {"BidirectionalWithStates",
       MAKE_LAYER(Bidirectional(GRU(3, {.return_state = true}), {.merge_mode = "mul"})),
       {kSequence, kState, kState},
       {{3}, {3}, {3}},
       two_states},
      {"BidirectionalUnmerged",
       MAKE_LAYER(
           Bidirectional(GRU(3), {.merge_mode = std::nullopt, .backward_layer = SimpleRNN(2, {.go_backwards = true})})),
       {kSequence},
       {{3}, {2}}},
      {"MultiHeadAttention", MAKE_LAYER(MultiHeadAttention(2, 3)), {kSequence, {{6, 3}}}, {{5, 4}}},
      {"MultiHeadAttentionCausal",
       MAKE_LAYER(MultiHeadAttention(2, 3, {.dropout = 0.2, .sliding_window = 3, .use_gate = true})),
       {kSequence, kSequence, kStepMask},
       {{5, 4}},
       {.keywords = {"mask"}, .values = Config::Object{{"use_causal_mask", true}}}},
      {"MultiHeadAttentionScores",
       MAKE_LAYER(MultiHeadAttention(2, 3, {.value_dim = 2, .use_bias = false, .output_shape = {2, 3}})),
       {kSequence, {{6, 3}}, {{6, 2}}, {{5, 6}, DType::Bool}},
       {{5, 2, 3}, {2, 5, 6}},
       {.keywords = {"key", "attention_mask"}, .values = Config::Object{{"return_attention_scores", true}}}},
      {"MultiHeadAttentionOverColumns",
       MAKE_LAYER(MultiHeadAttention(2, 2, {.attention_axes = {2}})),
       {kImage, {{7, 3, 2}}},
       {{7, 6, 4}}},
  };
}

}  // namespace kerata::test
