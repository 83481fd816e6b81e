#pragma once

#include "kerata/layer.h"

namespace kerata {

struct STFTSpectrogramOptions {
  std::string mode = "log";  ///< Or "magnitude", "psd", "real", "imag", "angle" or "stft".
  std::int64_t frame_length = 256;
  std::optional<std::int64_t> frame_step{};    ///< By default half a frame.
  std::optional<std::int64_t> fft_length{};    ///< By default the power of two that holds a frame.
  std::optional<std::string> window = "hann";  ///< Or "hamming", "blackman" or "bartlett".
  bool periodic = false;
  std::optional<std::string> scaling = "density";  ///< Or "spectrum".
  std::string padding = "valid";                   ///< Or "same".
  bool expand_dims = false;                        ///< Keeps the frequencies and the channels on axes of their own.
  std::string data_format = "channels_last";       ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// A short-time Fourier transform of (batch, samples, channels), whose kernels can be trained.
class STFTSpectrogram : public Layer {
 public:
  explicit STFTSpectrogram(const STFTSpectrogramOptions& options = {});
};

}  // namespace kerata
