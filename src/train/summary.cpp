#include <algorithm>
#include <array>
#include <iostream>

#include "core/format.h"
#include "kerata/model.h"
#include "nn/names.h"

namespace kerata {
namespace {

std::string with_thousands(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (auto place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(place, ",");
  return digits;
}

std::string count_line(std::string_view label, const Weights& weights) {
  std::int64_t count = 0;
  for (const Weight& weight : weights) count += weight.shape().elements();
  return fmt::format("{} params: {} ({})\n", label, with_thousands(count), format_bytes(count * sizeof(float)));
}

using SummaryRow = std::array<std::string, 4>;

SummaryRow summary_row(const Layer& layer, const std::vector<const Connection*>& connections) {
  std::vector<std::string> shapes;
  std::vector<std::string> sources;
  for (const Connection* connection : connections) {
    if (!connection->layer.is(layer)) continue;
    for (const Shape& shape : connection->output_shapes) {
      if (std::ranges::find(shapes, to_string(shape)) == shapes.end()) shapes.push_back(to_string(shape));
    }
    for (const Symbol& input : connection->inputs) sources.push_back(input.source().layer.name());
  }
  return {fmt::format("{} ({})", layer.name(), nn::display_name(layer.impl())), shapes.empty() ? "?" : join(shapes),
          shapes.empty() ? "unbuilt" : with_thousands(layer.count_params()), join(sources)};
}

}  // namespace

void Model::summary() const {
  if (placement().rank() == 0) summary(std::cout);
}

void Model::summary(std::ostream& out) const {
  const std::vector<const Connection*> all = connections();
  const bool is_chain = outputs().size() <= 1 && inputs().size() <= 1 &&
                        std::ranges::all_of(all, [](const Connection* use) { return use->inputs.size() <= 1; });
  std::vector<SummaryRow> rows{{"Layer (type)", "Output Shape", "Param #", "Connected to"}};
  for (const Layer& layer : layers()) rows.push_back(summary_row(layer, all));

  std::array<std::size_t, 4> widths{};
  for (const SummaryRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  const std::string rule(widths[0] + widths[1] + widths[2] + 6 + (is_chain ? 0 : widths[3] + 3), '-');
  out << fmt::format("Model: \"{}\"\n{}\n", name(), rule);
  for (const SummaryRow& row : rows) {
    out << fmt::format("{:<{}}   {:<{}}   {:>{}}", row[0], widths[0], row[1], widths[1], row[2], widths[2])
        << (is_chain || row[3].empty() ? "" : "   " + row[3]) << '\n';
    if (&row == &rows.front()) out << rule << '\n';
  }
  out << rule << '\n'
      << count_line("Total", weights()) << count_line("Trainable", trainable_weights())
      << count_line("Non-trainable", non_trainable_weights());
}

}  // namespace kerata
