#pragma once

#include "kerata/layer.h"

namespace kerata {

/// Rows and columns around an image: `1`, `{rows, columns}` or `{{top, bottom}, {left, right}}`.
struct Margins {
  using Ends = std::array<std::int64_t, 2>;

  Margins(std::int64_t all) : Margins(all, all) {}
  Margins(std::int64_t height, std::int64_t width) : rows{height, height}, columns{width, width} {}
  Margins(Ends rows, Ends columns) : rows(rows), columns(columns) {}

  Ends rows;
  Ends columns;
};

/// Surrounds each image of (batch, height, width, channels) with zeros.
class ZeroPadding2D : public Layer {
 public:
  ZeroPadding2D() : ZeroPadding2D(1) {}
  explicit ZeroPadding2D(const Margins& padding, const LayerOptions& options = {});
};

}  // namespace kerata
