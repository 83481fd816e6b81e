#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "kerata/layer.h"

namespace kerata {

/// A published model's `config.json` and weights, from which a family builds it.
class Published {
 public:
  Published(Config config, std::map<std::string, Array> weights, bool dropout);

  /// These read `config.json`, and throw if it lacks what has no default.
  const Config& config() const { return config_; }
  std::int64_t size(std::string_view key, std::optional<std::int64_t> otherwise = {}) const;
  double number(std::string_view key, double otherwise) const;
  /// 0 if dropout is switched off.
  double dropout(std::string_view key, double otherwise) const { return has_dropout_ ? number(key, otherwise) : 0; }
  /// Throws unless the key is absent or has this value, the only one that the family computes.
  void expect(std::string_view key, const Config& value) const;
  /// Applies the activation that the key names.
  Symbol activate(const Symbol& x, std::string_view key, const char* otherwise) const;

  /// A name may lack the prefix, such as "bert.", that a model with a head gives it.
  bool has(const std::string& name) const { return find(name) != nullptr; }
  /// As float32. Throws if it is missing or of another shape.
  Array weight(const std::string& name, const Shape& shape) const;
  /// The kernel and the bias of PyTorch's `Linear` of this name, as a Dense takes them.
  Arrays linear(const std::string& name, std::int64_t inputs, std::int64_t units) const;

  /// Each connects a stock layer that has the weights of the module of this name.
  Symbol dense(const Symbol& x, const std::string& name, std::int64_t units) const;
  Symbol embedding(const Symbol& ids, const std::string& name, std::int64_t count, std::int64_t width) const;
  Symbol layer_norm(const Symbol& x, const std::string& name, double epsilon) const;
  /// With valid padding.
  Symbol convolution(const Symbol& x, const std::string& name, std::int64_t filters, std::int64_t size,
                     std::int64_t stride) const;

  struct Attention {
    std::int64_t heads;
    double dropout;
    Arrays weights;  ///< Kernel and bias, as `linear` gives them, of the query, the key, the value and the output.
    std::optional<Symbol> mask{};  ///< Bool, (batch, steps): those that may be attended to.
    bool is_causal = false;
  };
  static Symbol self_attention(const Symbol& x, const std::string& name, const Attention& attention);
  /// The `linear` weights of several modules of one width.
  Arrays linears(const std::vector<std::string>& names, std::int64_t width) const;
  /// Int32, (batch, steps): 0, 1, 2 and so on, for any `steps` of that shape.
  static Symbol positions(const Symbol& steps);

 private:
  const Array* find(const std::string& name) const;

  Config config_;
  std::map<std::string, Array> weights_;
  bool has_dropout_;
};

/// How to build the models of one `model_type`.
struct Family {
  /// `x` is ids, with `mask` false for padding; or normalized photos with their channels last.
  struct Inputs {
    Symbol x;
    std::optional<Symbol> mask{};
    bool wants_logits = false;
  };
  struct Outputs {
    Symbol states;
    std::optional<Symbol> features{};  ///< By default the mean of the states.
    std::optional<Symbol> logits{};
  };
  enum class Kind { Encoder, LanguageModel, Vision };

  Kind kind;
  std::function<Outputs(const Published&, const Inputs&)> build;
};

/// Adds a family, or replaces one. Call it before loading, from one thread.
void register_family(const std::string& model_type, Family family);

}  // namespace kerata
