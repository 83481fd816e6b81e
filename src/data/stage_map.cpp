#include "core/format.h"
#include "data/stage.h"

namespace kerata::data {
namespace {

using MapFunction = std::function<Batch(Batch)>;

class MapCursor final : public Cursor {
 public:
  MapCursor(std::unique_ptr<Cursor> input, const Batch* source, const MapFunction& function)
      : input_(std::move(input)), source_(source), function_(function) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    std::int64_t done = 0;
    for (Rows rows; done < count && input_->read(1, rows) == 1; rows = {}, ++done) {
      Batch mapped = function_(rows.load(source_));
      const std::int64_t returned = with_context("Dataset::map", [&] { return checked_rows(mapped); });
      if (returned != rows.size()) {
        reject("Dataset::map: the function was given {} rows, but returned {}", rows.size(), returned);
      }
      out.loaded.push_back(std::move(mapped));
    }
    return done;
  }

  void skip(std::int64_t count) override { input_->skip(count); }

 private:
  std::unique_ptr<Cursor> input_;
  const Batch* source_;
  const MapFunction& function_;
};

class MapStage final : public Stage {
 public:
  MapStage(const Layout& layout, StagePtr input, MapFunction function)
      : Stage(layout), input_(std::move(input)), function_(std::move(function)) {}

  std::unique_ptr<Cursor> open(const Draw& draw) const override {
    return std::make_unique<MapCursor>(input_->open(draw), input_->layout().source, function_);
  }

  // This way the shuffle holds row numbers, not mapped data.
  StagePtr with_shuffled_input(const ShuffleOptions& options) const override {
    return make_map_stage(make_shuffle_stage(input_, options), function_);
  }

 private:
  StagePtr input_;
  MapFunction function_;
};

}  // namespace

StagePtr make_map_stage(StagePtr input, MapFunction function) {
  if (!function) reject("Dataset::map: the function is empty");
  Layout layout = input->layout();
  layout.source = nullptr;
  return std::make_shared<MapStage>(layout, std::move(input), std::move(function));
}

}  // namespace kerata::data
