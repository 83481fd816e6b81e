#include "cli/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/svg.h"

namespace kerata::cli {
namespace {

constexpr Point kPanelSize{440, 310};
constexpr Point kPlotOffset{64, 56};
constexpr Point kPlotSize{350, 200};
constexpr std::size_t kPanelsInRow = 2;

// 1, 2 or 5 times a power of ten, which cuts `range` into at most six parts.
double tick_step(double range) {
  const double power = std::pow(10, std::floor(std::log10(range / 6)));
  for (const double factor : {1, 2, 5}) {
    if (range / (factor * power) <= 6) return factor * power;
  }
  return 10 * power;
}

// An axis whose ends are round numbers, from `first * step` to `last * step`.
struct ValueAxis {
  double step;
  std::int64_t first;
  std::int64_t last;

  static ValueAxis around(std::vector<double> values) {
    std::erase_if(values, [](double value) { return !std::isfinite(value); });
    if (values.empty()) values.push_back(0);
    auto [low, high] = std::ranges::minmax(values);
    if (high - low <= 1e-5 * std::abs(high)) {
      const double margin = high == 0 ? 1 : 0.05 * std::abs(high);
      low -= margin;
      high += margin;
    }
    const double step = tick_step(high - low);
    return {step, std::llround(std::floor(low / step)), std::llround(std::ceil(high / step))};
  }

  double share(double value) const {
    return (value / step - static_cast<double>(first)) / static_cast<double>(last - first);
  }
};

// `series` holds the training values, and then the validation values if there are any.
void draw_panel(Svg& svg, Point corner, const std::string& title, const std::vector<std::vector<double>>& series) {
  std::vector<double> all;
  for (const auto& values : series) all.insert(all.end(), values.begin(), values.end());
  const ValueAxis axis = ValueAxis::around(all);
  const auto epochs = static_cast<double>(series[0].size());
  const double left = corner.x + kPlotOffset.x;
  const double bottom = corner.y + kPlotOffset.y + kPlotSize.y;
  const auto x_of = [&](double epoch) { return left + kPlotSize.x * (epochs > 1 ? (epoch - 1) / (epochs - 1) : 0.5); };
  const auto y_of = [&](double value) { return bottom - kPlotSize.y * axis.share(value); };

  svg.text({left, corner.y + 20}, title, {.bold = true});
  for (std::int64_t tick = axis.first; tick <= axis.last; ++tick) {
    const double value = static_cast<double>(tick) * axis.step;
    svg.line({{left, y_of(value)}, {left + kPlotSize.x, y_of(value)}}, "#ddd", 1);
    svg.text({left - 8, y_of(value)}, fmt::format("{:.7g}", value), {.anchor = "end"});
  }
  const auto every = static_cast<std::size_t>(std::max(tick_step(epochs), 1.0));
  for (std::size_t epoch = every; epoch <= series[0].size(); epoch += every) {
    svg.text({x_of(static_cast<double>(epoch)), bottom + 16}, std::to_string(epoch), {.anchor = "middle"});
  }
  svg.text({left + kPlotSize.x / 2, bottom + 36}, "epoch", {.anchor = "middle"});

  for (std::size_t i = 0; i < series.size(); ++i) {
    std::vector<Point> points;
    double epoch = 0;
    for (const double value : series[i]) {
      ++epoch;
      if (std::isfinite(value)) points.push_back({x_of(epoch), y_of(value)});
    }
    svg.line(points, Svg::colour(i), 2);
    if (points.size() <= 30) std::ranges::for_each(points, [&](Point point) { svg.dot(point, Svg::colour(i)); });
    svg.text({left + 150 * static_cast<double>(i), corner.y + 38},
             fmt::format("{} {:.4g}", i == 0 ? "training" : "validation", series[i].back()),
             {.colour = Svg::colour(i)});
  }
}

}  // namespace

std::string draw_curves(const History& history) {
  Svg svg;
  Point size{};
  std::size_t panels = 0;
  for (const std::string& name : history.names()) {
    if (name.starts_with("val_")) continue;
    std::vector<std::vector<double>> series{history[name]};
    if (history.epochs.front().find("val_" + name)) series.push_back(history["val_" + name]);
    const std::size_t row = panels / kPanelsInRow;
    const std::size_t column = panels++ % kPanelsInRow;
    const Point corner{kPanelSize.x * static_cast<double>(column), kPanelSize.y * static_cast<double>(row)};
    draw_panel(svg, corner, name, series);
    size = {std::max(size.x, corner.x + kPanelSize.x), corner.y + kPanelSize.y};
  }
  return svg.document(size);
}

std::string draw_bars(std::string_view title, std::string_view unit, const std::vector<BarGroup>& groups) {
  constexpr double kLeft = 96;
  constexpr double kLongest = 400;
  constexpr double kRow = 22;
  Svg svg;
  double y = kRow;
  svg.text({16, y}, title, {.bold = true});
  for (const BarGroup& group : groups) {
    svg.text({16, y += 1.5 * kRow}, group.name, {.bold = true});
    const double longest = std::ranges::max(group.bars, {}, &Bar::value).value;
    for (std::size_t i = 0; i < group.bars.size(); ++i) {
      const Bar& bar = group.bars[i];
      const double length = kLongest * bar.value / longest;
      svg.text({kLeft - 8, y += kRow}, bar.label, {.anchor = "end"});
      svg.box({kLeft, y - 8}, {length, 16}, Svg::colour(i));
      svg.text({kLeft + length + 8, y}, fmt::format("{:.{}f} {}", bar.value, bar.value < 100 ? 2 : 0, unit));
    }
  }
  return svg.document({kLeft + kLongest + 96, y + kRow});
}

}  // namespace kerata::cli
