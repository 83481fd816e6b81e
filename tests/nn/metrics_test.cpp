#include "kerata/metrics.h"

#include <cmath>

#include "kerata/function.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

double measure(const Metric& listed, const Array& y_true, const Array& y_pred, Array weight = {}) {
  if (!weight.defined()) weight = Array::full({y_pred.rows()}, 1);
  const Metric metric = listed.resolve(y_true.shape(), y_pred.shape());
  const auto sums = function([&](const Tensor& y, const Tensor& p, const Tensor& w) {
    const AlignedTargets aligned = align_targets(metric.impl().targets(), y, p);
    return metric.impl().sums(aligned.y_true, aligned.y_pred, w);
  });
  Arrays values;
  for (const Tensor& sum : sums(y_true, y_pred, weight)) values.push_back(sum.to_array());
  return metric.impl().result(values);
}

TEST(Metrics, AccuracyTakesTheFormThatSuitsTheTargets) {
  const Array scores({4, 3}, {5, 1, 0, 1, 5, 0, 0, 1, 5, 5, 0, 1}), labels({4}, {0, 1, 2, 2});
  EXPECT_EQ(measure("accuracy", labels, scores), 0.75);
  EXPECT_EQ(measure("accuracy", labels.reshape({4, 1}), scores), 0.75);
  EXPECT_EQ(measure("acc", to_categorical(labels), scores), 0.75);
  EXPECT_EQ(measure("accuracy", Array({4}, {0, 1, 1, 0}), Array({4, 1}, {0.2, 0.9, 0.5, 0.4})), 0.75);

  const Metric resolved = Metric("acc").for_output(1).resolve({4}, {4, 3});
  EXPECT_EQ(resolved.name(), "acc");
  EXPECT_EQ(resolved.output(), 1);
  EXPECT_EQ(to_config(Metric("accuracy")), Config("accuracy"));
}

TEST(Metrics, TopKCountsATieInFavour) {
  const Array scores({3, 4}, {4, 3, 2, 1, 4, 3, 3, 1, 4, 3, 2, 1}), labels({3}, {1, 2, 2});
  EXPECT_DOUBLE_EQ(measure(metrics::SparseTopKCategoricalAccuracy({.k = 2}), labels, scores), 2 / 3.0);
  EXPECT_DOUBLE_EQ(measure(metrics::TopKCategoricalAccuracy({.k = 2}), to_categorical(labels, 4), scores), 2 / 3.0);
  EXPECT_EQ(measure("sparse_top_k_categorical_accuracy", labels, Array::full({3, 4}, NAN)), 0);
}

TEST(Metrics, AreWeightedMeansThatLeaveOutRowsOfWeightZero) {
  const Array y = Array::zeros({3}), p({3, 1}, {1, -4, NAN}), weight({3}, {2, 1, 0});
  EXPECT_EQ(measure("mae", y, p, weight), 2);
  EXPECT_EQ(measure("mse", y, p, weight), 6);
  EXPECT_DOUBLE_EQ(measure(metrics::RootMeanSquaredError(), y, p, weight), std::sqrt(6));
  EXPECT_DOUBLE_EQ(measure([](const Tensor& a, const Tensor& b) { return b > a; }, y, p, weight), 2 / 3.0);
  EXPECT_EQ(measure("mae", y, p, Array::zeros({3})), 0);
}

TEST(Metrics, PrecisionAndRecallGiveKnownValues) {
  const Array y({2, 3}, {1, 0, 1, 0, 1, 1}), p({2, 3}, {0.9, 0.8, 0.1, 0.2, 0.6, 0.3});
  EXPECT_DOUBLE_EQ(measure("precision", y, p), 2 / 3.0);
  EXPECT_EQ(measure("recall", y, p), 0.5);
  EXPECT_EQ(measure(metrics::Recall({.thresholds = 0.25}), y, p), 0.75);
  EXPECT_EQ(measure(metrics::Precision({.top_k = 2}), y, p), 0.75);
  EXPECT_EQ(measure(metrics::Precision({.class_id = 1}), y, p), 0.5);
  EXPECT_TRUE(rejects([&] { measure(metrics::Recall({.class_id = 3}), y, p); }, {"class_id", "3 classes"}));
  EXPECT_TRUE(rejects([&] { measure(metrics::Recall({.top_k = 4}), y, p); }, {"top_k", "3 classes"}));
}

TEST(Metrics, AucIsTheChanceThatAPositiveOutscoresANegative) {
  const Array y({5}, {0, 0, 1, 1, 1}), p({5}, {0, 0.5, 0.3, 0.9, 1});
  EXPECT_DOUBLE_EQ(measure("auc", y, p), 5 / 6.0);
  EXPECT_DOUBLE_EQ(measure("auc", y, p, Array({5}, {3, 1, 1, 1, 0})), 7 / 8.0);
  EXPECT_DOUBLE_EQ(measure(metrics::AUC({.thresholds = std::vector{0.7, 0.1, 0.4}}), y, p), 5 / 6.0);
  EXPECT_EQ(measure("auc", y, Array::full({5}, 0.5)), 0.5);
}

TEST(Metrics, RefuseWhatMakesNoSense) {
  EXPECT_TRUE(rejects([] { Metric("acuracy"); }, {"acuracy", "binary_accuracy"}));
  EXPECT_TRUE(rejects([] { metrics::TopKCategoricalAccuracy({.k = 0}); }, {"k must"}));
  EXPECT_TRUE(rejects([] { metrics::AUC({.num_thresholds = 1}); }, {"num_thresholds"}));
  EXPECT_TRUE(rejects([] { metrics::AUC({.curve = "roc curve"}); }, {"curve", "ROC"}));
  EXPECT_TRUE(rejects([] { metrics::Precision({.thresholds = 1.5}); }, {"thresholds", "1.5"}));
}

TEST(Metrics, AreReadInEveryFormThatKerasWrites) {
  const auto read = [](const char* json) {
    Metric metric;
    from_config(Config::parse(json), metric);
    return to_config(metric);
  };
  EXPECT_EQ(read(R"("mae")"), to_config(metrics::MeanAbsoluteError({.name = "mae"})));
  EXPECT_EQ(read(R"({"class_name": "function", "config": "binary_accuracy"})"), to_config(metrics::BinaryAccuracy()));
  EXPECT_EQ(read(R"({"class_name": "MeanMetricWrapper",
                     "config": {"name": "accuracy", "dtype": "float32", "fn": "categorical_accuracy"}})"),
            to_config(metrics::CategoricalAccuracy({.name = "accuracy"})));
  EXPECT_TRUE(rejects([&] { read(R"({"class_name": "Recall", "config": {"thresholds": [0.2, 1.4]}})"); },
                      {"Recall", "thresholds"}));
}

}  // namespace
}  // namespace kerata::test
