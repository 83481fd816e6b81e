#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kerata::cli {

struct Point {
  double x;
  double y;
};

struct TextStyle {
  std::string_view anchor = "start";
  std::string_view colour = "#333";
  bool bold = false;
};

// The few shapes that the charts are made of.
class Svg {
 public:
  // Colours that stay apart for colour-blind readers too.
  static std::string_view colour(std::size_t series);

  // `at.y` is the middle of the line.
  void text(Point at, std::string_view content, const TextStyle& style = {});
  void line(const std::vector<Point>& points, std::string_view colour, double width);
  void dot(Point at, std::string_view colour);
  void box(Point corner, Point size, std::string_view colour);

  std::string document(Point size) const;

 private:
  std::string body_;
};

}  // namespace kerata::cli
