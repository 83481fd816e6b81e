#include <algorithm>

#include "kerata/schedules.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class PiecewiseSchedule : public ScheduleImpl {
 public:
  PiecewiseSchedule() = default;
  PiecewiseSchedule(const std::vector<std::int64_t>& boundaries, std::vector<double> values)
      : boundaries_(boundaries.begin(), boundaries.end()), values_(std::move(values)) {}

  void describe(Fields& fields) override {
    fields("boundaries", boundaries_);
    fields("values", values_);
    fields.ignored("name");
  }

  void check() const override {
    if (boundaries_.empty() || !std::ranges::is_sorted(boundaries_)) {
      reject("expected one or more boundaries, in ascending order");
    }
    if (values_.size() != boundaries_.size() + 1) {
      reject("expected {} values for {} boundaries, found {}", boundaries_.size() + 1, boundaries_.size(),
             values_.size());
    }
    for (const double value : values_) expect_at_least("values", value, 0);
  }

  Tensor call(const Tensor& step) const override {
    Tensor rate = values_.front();
    for (std::size_t i = 0; i < boundaries_.size(); ++i) rate = where(step > boundaries_[i], values_[i + 1], rate);
    return rate;
  }

 private:
  std::vector<double> boundaries_, values_;
};

const Registration<PiecewiseSchedule> piecewise_decay_registration{"PiecewiseConstantDecay"};

}  // namespace

PiecewiseConstantDecay::PiecewiseConstantDecay(const std::vector<std::int64_t>& boundaries,
                                               const std::vector<double>& values)
    : Schedule(std::make_shared<PiecewiseSchedule>(boundaries, values)) {}

}  // namespace kerata
