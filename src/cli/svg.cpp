#include "cli/svg.h"

#include <fmt/format.h>

#include <array>

namespace kerata::cli {

std::string_view Svg::colour(std::size_t series) {
  constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"};
  return kColours.at(series % kColours.size());
}

void Svg::text(Point at, std::string_view content, const TextStyle& style) {
  body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" fill="{}"{}>)", at.x, at.y + 4, style.anchor,
                       style.colour, style.bold ? R"( font-weight="bold")" : "");
  for (const char letter : content) {
    body_ += letter == '&' ? "&amp;" : letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : std::string(1, letter);
  }
  body_ += "</text>\n";
}

void Svg::line(const std::vector<Point>& points, std::string_view colour, double width) {
  body_ += fmt::format(R"(<polyline fill="none" stroke="{}" stroke-width="{}" points=")", colour, width);
  for (const Point& point : points) body_ += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
  body_ += "\"/>\n";
}

void Svg::dot(Point at, std::string_view colour) {
  body_ += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3\" fill=\"{}\"/>\n", at.x, at.y, colour);
}

void Svg::box(Point corner, Point size, std::string_view colour) {
  body_ += fmt::format("<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" fill=\"{}\"/>\n", corner.x,
                       corner.y, size.x, size.y, colour);
}

std::string Svg::document(Point size) const {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" class="kerata" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="sans-serif" font-size="12">
<rect width="{0}" height="{1}" fill="white"/>
{2}</svg>
)",
      size.x, size.y, body_);
}

}  // namespace kerata::cli
