#include "kerata/regularizers.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class L1L2Regularizer : public RegularizerImpl {
 public:
  explicit L1L2Regularizer(const L1L2Options& options = {}) : options_(options) {}

  void describe(Fields& fields) override {
    fields("l1", options_.l1);
    fields("l2", options_.l2);
  }

  void check() const override {
    expect_at_least("l1", options_.l1, 0);
    expect_at_least("l2", options_.l2, 0);
  }

  Tensor call(const Tensor& x) const override {
    const auto l1 = [&] { return options_.l1 * sum(abs(x)); };
    const auto l2 = [&] { return options_.l2 * sum(square(x)); };
    if (options_.l1 == 0) return l2();
    return options_.l2 == 0 ? l1() : l1() + l2();
  }

 protected:
  L1L2Options options_;
};

struct L1Regularizer : L1L2Regularizer {
  explicit L1Regularizer(double l1 = 0.01) : L1L2Regularizer({.l1 = l1}) {}
  void describe(Fields& fields) override { fields("l1", options_.l1); }
};

struct L2Regularizer : L1L2Regularizer {
  explicit L2Regularizer(double l2 = 0.01) : L1L2Regularizer({.l2 = l2}) {}
  void describe(Fields& fields) override { fields("l2", options_.l2); }
};

const Registration<L1L2Regularizer> l1l2_registration{"L1L2"};
const Registration<L1Regularizer> l1_registration{"L1"};
const Registration<L2Regularizer> l2_registration{"L2"};

}  // namespace

L1::L1(double l1) : Regularizer(std::make_shared<L1Regularizer>(l1)) {}
L2::L2(double l2) : Regularizer(std::make_shared<L2Regularizer>(l2)) {}
L1L2::L1L2(const L1L2Options& options) : Regularizer(std::make_shared<L1L2Regularizer>(options)) {}

}  // namespace kerata
