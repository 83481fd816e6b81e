#include "check/layers/families.h"

namespace kerata::check {

std::vector<LayerCase> encoding_layer_cases() {
  return {
      {"CategoryEncoding",
       MAKE_LAYER(CategoryEncoding(5, {.output_mode = "count"})),
       {{{3}, DType::Int32}},
       {{5}},
       {},
       false,
       false,
       false},
      {"Discretization",
       MAKE_LAYER(Discretization({.bin_boundaries = {{-0.3, 0.4}}, .output_mode = "one_hot"})),
       {kVector},
       {{4, 3}},
       {},
       false,
       false,
       false},
      {"IntegerLookup",
       MAKE_LAYER(IntegerLookup({.vocabulary = {{4, 1}}, .output_mode = "multi_hot"})),
       {{{3}, DType::Int32}},
       {{3}},
       {},
       false,
       false,
       false},
      {"MelSpectrogram",
       MAKE_LAYER(MelSpectrogram({.fft_length = 8, .sequence_stride = 4, .num_mel_bins = 2, .power_to_db = false})),
       {{{12}}},
       {{2, 4}}},
      {"TernaryDense", MAKE_LAYER(TernaryDense(3)), {kVector}, {{3}}, {}, false, false, false},
      {"STFTSpectrogram", MAKE_LAYER(STFTSpectrogram({.mode = "psd", .frame_length = 4})), {{{8, 2}}}, {{3, 6}}},
  };
}

}  // namespace kerata::check
