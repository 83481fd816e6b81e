#include "kerata/layers/mel_spectrogram.h"
#include "nn/layers/checks.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

Tensor mels_of(const Tensor& hertz) { return 1127 * log1p(hertz / 700); }

class MelSpectrogramLayer : public UnaryLayer {
 public:
  explicit MelSpectrogramLayer(MelSpectrogramOptions options = {}) : options_(std::move(options)) {}

  void describe_options(Fields& fields) override {
    fields("fft_length", options_.fft_length);
    fields("sequence_stride", options_.sequence_stride);
    fields("sequence_length", options_.sequence_length);
    fields("window", options_.window);
    fields("sampling_rate", options_.sampling_rate);
    fields("num_mel_bins", options_.num_mel_bins);
    fields("min_freq", options_.min_freq);
    fields("max_freq", options_.max_freq);
    fields("power_to_db", options_.power_to_db);
    fields("top_db", options_.top_db);
    fields("mag_exp", options_.mag_exp);
    fields("min_power", options_.min_power);
    fields("ref_power", options_.ref_power);
  }

  void check() const override {
    expect_size("fft_length", options_.fft_length);
    expect_size("sampling_rate", options_.sampling_rate);
    expect_size("num_mel_bins", options_.num_mel_bins);
    expect_one_of("window", options_.window, {"hann", "hamming"});
    expect_at_least("min_freq", options_.min_freq, 0);
    expect_positive("max_freq less min_freq", max_freq() - options_.min_freq);
    expect_positive("min_power", options_.min_power);
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    expect_rank(x.shape(), 2);
    const auto [real, imag] =
        stft(x, options_.sequence_length.value_or(options_.fft_length), options_.sequence_stride, options_.fft_length,
             options_.window == "hann" ? NamedWindow::Hann : NamedWindow::Hamming);
    Tensor bands = matmul(power(square(real) + square(imag), options_.mag_exp / 2), filters(real.shape()[-1]));
    if (options_.power_to_db) {
      bands = 10 * (log10(maximum(bands, options_.min_power)) -
                    std::log10(std::max(std::abs(options_.ref_power), options_.min_power)));
      bands = maximum(bands, max(bands) - options_.top_db);
    }
    return swapaxes(bands, -1, -2);
  }

 private:
  double max_freq() const {
    return options_.max_freq.value_or(std::floor(static_cast<double>(options_.sampling_rate) / 2));
  }

  // Triangles of one width in mels, each from its neighbours' peaks to its own.
  Tensor filters(std::int64_t frequencies) const {
    const Tensor mels =
        expand_dims(mels_of(linspace(0.0, static_cast<double>(options_.sampling_rate) / 2, frequencies)), 1);
    const Tensor low = mels_of(options_.min_freq), width = (mels_of(max_freq()) - low) / (options_.num_mel_bins + 1);
    return maximum(1 - abs((mels - low) / width - (arange(options_.num_mel_bins) + 1)), 0);
  }

  MelSpectrogramOptions options_;
};

const Registration<MelSpectrogramLayer> mel_spectrogram_registration{"MelSpectrogram"};

}  // namespace

MelSpectrogram::MelSpectrogram(const MelSpectrogramOptions& options)
    : Layer(std::make_shared<MelSpectrogramLayer>(options), options) {}

}  // namespace kerata
