#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kerata/model.h"
#include "kerata/table_encoding.h"

namespace kerata {

/// What a published model is to give.
enum class PretrainedOutput {
  Default,   ///< A language model's `Logits`, or else the embedding: `Features`, of length 1 if its files say so.
  Features,  ///< A vector for each text or photo: the mean over the tokens or places, or ViT's class token.
  States,    ///< The last hidden state of each token or place.
  Logits,    ///< Those of its published head: the next token's, or ImageNet's classes.
};

struct PretrainedOptions {
  PretrainedOutput output = PretrainedOutput::Default;
  bool dropout = true;
  bool augment = false;  ///< In training, photos are flipped and cropped at random.
};

/// Whether it is "hf://ORG/NAME[@REVISION]", or a folder that `transformers` has saved.
bool is_pretrained(const std::string& source);

/// Builds a published model from stock layers, with its weights. One for text takes int32 ids, and carries its
/// tokenizer in its `table_encoding`. One for photos takes values from 0 to 255 at its own size, and scales them
/// itself.
Model load_pretrained(const std::string& source, const PretrainedOptions& options = {});

struct FineTuneOptions {
  bool freeze = false;  ///< Trains the head alone.
  /// Trains the head, and adapters of this rank beside the Dense layers and convolutions.
  std::optional<std::int64_t> lora_rank{};
  /// By default 1e-4; with adapters 5e-4; for the head alone 3e-3. A model with BatchNormalization gets 1e-3, 1e-3 and
  /// 1e-2, since its features are small.
  std::optional<double> learning_rate{};
};

/// `features`, as `PretrainedOutput::Features` gives it, with a head for the table's targets, whose values in training
/// are `y`. It carries the encoding, and is compiled. It shares the layers of `features`.
Model with_head(const Model& features, const TableEncoding& encoding, const Array& y,
                const FineTuneOptions& options = {});
/// The same for so many classes.
Model with_head(const Model& features, std::int64_t classes, const FineTuneOptions& options = {});

/// AdamW with clipping, which warms up to this rate over a tenth of `steps`, and falls to 0 over the rest.
Optimizer fine_tuning_optimizer(double rate, std::int64_t steps);

/// Batches of `rows`, whose one input is ids that end in padding. Each is cut to one of a few lengths. With `shuffle`,
/// rows of like length come together, and the batches in a new order on each pass.
Dataset batches_by_length(const Batch& rows, std::int32_t pad_id, std::int64_t batch_size, bool shuffle);

/// For `FitOptions::class_weight`: each class that occurs counts as much as any other.
std::map<std::int64_t, double> balanced_class_weights(const Array& labels);

/// In training, these flip photos and take a part of each.
std::vector<Layer> augmenting_layers();

struct GenerateOptions {
  std::int64_t max_tokens = 64;  ///< New ones. It also stops at the end of a text, or of the model's positions.
  double temperature = 0;        ///< 0 takes the likeliest token, and more samples.
  std::int64_t top_k = 0;        ///< Samples only among so many; 0 for all.
  double top_p = 1;              ///< And among the fewest that have this much probability.
  std::uint64_t seed = 0;
  /// Gets the text as it comes, in whole characters.
  std::function<void(std::string_view)> on_text{};
};

struct Generated {
  std::string text;  ///< What follows the prompt.
  std::vector<std::int32_t> ids;
  double tokens_per_second = 0;  ///< After the first two, for which it compiles.
};

/// Continues `prompt` with a language model from `load_pretrained`, or one that was saved from it.
Generated generate(const Model& model, std::string_view prompt, const GenerateOptions& options = {});

}  // namespace kerata
