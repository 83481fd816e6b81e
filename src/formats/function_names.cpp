#include "formats/function_names.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "formats/upgrade.h"
#include "nn/python_values.h"

namespace kerata::formats {
namespace {

// By `__name__`, which is never one of the short forms.
bool is_keras_function(const std::string& name, const Origin& origin) {
  constexpr std::array kFunctions{"binary_accuracy",
                                  "binary_crossentropy",
                                  "categorical_accuracy",
                                  "categorical_crossentropy",
                                  "binary_focal_crossentropy",
                                  "categorical_focal_crossentropy",
                                  "categorical_generalized_cross_entropy",
                                  "categorical_hinge",
                                  "circle",
                                  "concordance_correlation",
                                  "cosine_similarity",
                                  "ctc",
                                  "dice",
                                  "hinge",
                                  "pearson_correlation",
                                  "sparse_categorical_focal_crossentropy",
                                  "squared_hinge",
                                  "tversky",
                                  "huber",
                                  "kl_divergence",
                                  "log_cosh",
                                  "mean_absolute_error",
                                  "mean_absolute_percentage_error",
                                  "mean_squared_error",
                                  "mean_squared_logarithmic_error",
                                  "poisson",
                                  "sparse_categorical_accuracy",
                                  "sparse_categorical_crossentropy",
                                  "sparse_top_k_categorical_accuracy",
                                  "top_k_categorical_accuracy"};
  return std::ranges::count(kFunctions, name) > 0 ||
         (origin.is_keras2() && (name == "logcosh" || name == "kullback_leibler_divergence"));
}

// What `compile` also takes as a string: a short form, a class's name, and from Keras 3 on that name in lower case.
bool is_keras_identifier(const std::string& name, const Origin& origin) {
  constexpr std::array kShortForms{"acc", "accuracy", "bce", "kld", "mae", "mape", "mse", "msle"};
  constexpr std::array kClasses{"auc",        "precision",      "recall",          "root_mean_squared_error",
                                "binary_iou", "f1_score",       "false_negatives", "false_positives",
                                "r2_score",   "true_negatives", "true_positives"};
  return is_keras_function(name, origin) || std::ranges::count(kShortForms, name) > 0 ||
         std::isupper(static_cast<unsigned char>(name[0])) != 0 ||
         (!origin.is_keras2() && std::ranges::count(kClasses, name) > 0);
}

Config marked_function(const Config& function, const Origin& origin) {
  const std::optional<std::string> name = function_name(function);
  return !name || is_keras_function(*name, origin) ? function : Config(as_users_name(*name));
}

}  // namespace

Config with_users_functions_marked(const Config& loss_or_metric, const Origin& origin) {
  if (loss_or_metric.is_string() && is_keras_identifier(loss_or_metric.as_string(), origin)) return loss_or_metric;
  const Config& options = member_or_null(loss_or_metric, "config");
  const Config& wrapped = member_or_null(options, "fn");
  if (wrapped.is_null()) return marked_function(loss_or_metric, origin);
  return Config(loss_or_metric).set("config", Config(options).set("fn", marked_function(wrapped, origin)));
}

}  // namespace kerata::formats
