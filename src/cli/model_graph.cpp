#include "cli/model_graph.h"
#include <fmt/ranges.h>
#include <algorithm>
#include <map>
#include "cli/output.h"
#include "cli/svg.h"

namespace kerata::cli {
namespace {

constexpr double kBoxHeight = 44, kRowHeight = 76, kGap = 24, kLetterWidth = 7.5;

struct Box {
  std::string title, detail;
  bool is_input;
  int row = 0;
  Point corner{};

  double width() const { return kLetterWidth * std::max(title.size(), detail.size()) + kGap; }
  double middle() const { return corner.x + width() / 2; }
};

// The lines that skip rows get a lane in each of those, so that they pass no box.
class GraphDrawing {
 public:
  explicit GraphDrawing(const Model& model) {
    for (const Connection* use : model.connections()) add(*use);
  }

  std::string document() {
    const double right = *std::ranges::max_element(row_ends_);
    for (const Box& box : boxes_) draw(box);
    return svg_.document({right, kRowHeight * row_ends_.size() + kGap});
  }

 private:
  // Takes room in a row, as near to `middle` as is left.
  double reserve(int row, double middle, double width) {
    if (row >= std::ssize(row_ends_)) row_ends_.resize(row + 1, kGap);
    const double left = std::max(row_ends_[row], middle - width / 2);
    row_ends_[row] = left + width + kGap;
    return left;
  }

  static double top_of(int row) { return kGap + row * kRowHeight; }

  void add(const Connection& use) {
    std::vector<std::string> shapes;
    for (const Shape& shape : use.output_shapes) shapes.push_back(to_string(shape));
    Box box{use.layer.name(), fmt::format("{} {}", use.layer.class_name(), fmt::join(shapes, ", ")),
            use.inputs.empty()};
    double middle = 0;
    for (const Symbol& input : use.inputs) {
      box.row = std::max(box.row, box_of(input).row + 1);
      middle += box_of(input).middle() / use.inputs.size();
    }
    box.corner = {reserve(box.row, middle, box.width()), top_of(box.row)};
    for (const Symbol& input : use.inputs) connect(box_of(input), box);
    places_[&use] = boxes_.size();
    boxes_.push_back(std::move(box));
  }

  const Box& box_of(const Symbol& symbol) const { return boxes_[places_.at(&symbol.source())]; }

  void connect(const Box& from, const Box& to) {
    std::vector<Point> points{{from.middle(), from.corner.y + kBoxHeight}};
    for (int row = from.row + 1; row < to.row; ++row) {
      const double lane = reserve(row, points.back().x, 0);
      points.insert(points.end(), {{lane, top_of(row)}, {lane, top_of(row) + kBoxHeight}});
    }
    points.push_back({to.middle(), to.corner.y});
    svg_.line(points, "#888", 1.5);
    svg_.dot(points.back(), "#888");
  }

  void draw(const Box& box) {
    svg_.box(box.corner, {box.width(), kBoxHeight}, box.is_input ? "#fdebd0" : "#e3eef8");
    svg_.text({box.middle(), box.corner.y + kBoxHeight * 0.3}, box.title, {.anchor = "middle", .bold = true});
    svg_.text({box.middle(), box.corner.y + kBoxHeight * 0.7}, box.detail, {.anchor = "middle"});
  }

  std::vector<Box> boxes_;
  std::map<const Connection*, std::size_t> places_;
  std::vector<double> row_ends_{kGap};
  Svg svg_;
};

}  // namespace

std::string draw_model(const Model& model) {
  if (model.inputs().empty()) reject("the model does not know its input's shape, so it has no graph to draw");
  return GraphDrawing(model).document();
}

}  // namespace kerata::cli
