#pragma once

#include "kerata/layer.h"

namespace kerata {

struct MelSpectrogramOptions {
  std::int64_t fft_length = 2048;
  std::int64_t sequence_stride = 512;
  std::optional<std::int64_t> sequence_length{};  ///< By default `fft_length`.
  std::string window = "hann";                    ///< Or "hamming".
  std::int64_t sampling_rate = 16000;
  std::int64_t num_mel_bins = 128;
  double min_freq = 20;
  std::optional<double> max_freq{};  ///< By default half the sampling rate.
  bool power_to_db = true;
  double top_db = 80;  ///< How far a value may be below the highest, which as in Keras is that of the whole batch.
  double mag_exp = 2;
  double min_power = 1e-10;
  double ref_power = 1;
  Shape input_shape{};
  std::string name{};
};

/// Turns sound, (batch, samples), into (batch, `num_mel_bins`, frames).
class MelSpectrogram : public Layer {
 public:
  explicit MelSpectrogram(const MelSpectrogramOptions& options = {});
};

}  // namespace kerata
