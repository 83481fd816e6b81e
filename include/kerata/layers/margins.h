#pragma once

#include <array>
#include <cstdint>

namespace kerata {

/// Elements at the two ends of an axis: `1` or `{before, after}`.
struct Margins1D {
  Margins1D(std::int64_t both) : Margins1D(both, both) {}
  Margins1D(std::int64_t before, std::int64_t after) : before(before), after(after) {}

  std::int64_t before;
  std::int64_t after;
};

/// Rows and columns around an image: `1`, `{rows, columns}` or `{{top, bottom}, {left, right}}`.
struct Margins {
  using Ends = std::array<std::int64_t, 2>;

  Margins(std::int64_t all) : Margins(all, all) {}
  Margins(std::int64_t height, std::int64_t width) : rows{height, height}, columns{width, width} {}
  Margins(Ends rows, Ends columns) : rows(rows), columns(columns) {}

  Ends rows;
  Ends columns;
};

/// Elements around a volume: `1`, or `{planes, rows, columns}`, each of which is a number or `{before, after}`.
struct Margins3D {
  Margins3D(std::int64_t all) : Margins3D(all, all, all) {}
  Margins3D(Margins1D planes, Margins1D rows, Margins1D columns) : planes(planes), rows(rows), columns(columns) {}

  Margins1D planes;
  Margins1D rows;
  Margins1D columns;
};

}  // namespace kerata
