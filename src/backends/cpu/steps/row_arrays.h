#pragma once

#include <unordered_set>
#include <utility>

#include "backends/cpu/compiler/lowering.h"

// The memory of the row kernel, whose stages take turns on one tile of rows after another.
namespace kerata::backends::cpu {

// Each worker has addresses of its own for the kernel's slots. A tiled array's is where it would start if all its rows
// were there, so stages find an element by its position in the whole array, tiled or not.
struct AddressTable {
  struct Tile {
    Slot slot = 0;
    std::int64_t start = 0, row_bytes = 0;  // It starts in the scratch.
  };

  Frame frame_in(std::byte* scratch, const Frame& outer) const;
  void move_tiles_to(std::int64_t row, std::byte* scratch) const;

  std::vector<Slot> outer_slots;
  std::vector<Tile> tiles;
  std::int64_t start = 0;  // In the scratch.
};

// Follows which turn uses which array, while the kernel is put together.
class RowArrays {
 public:
  RowArrays(Lowering& lowering, const Group& group, std::int64_t rows);

  // Notes that this turn reads or writes a slot of the program, and gives its number in the table.
  Slot use(Slot outer);
  // `written` are the values that the turn has made row by row. One that is no output of the group is tiled.
  void end_turn(const graph::Values& written);
  // True once for each array that is not tiled, so that one stage fetches it for all.
  bool starts_to_stream(Slot own) { return !arrays_[own].tiled && !std::exchange(arrays_[own].streamed, true); }

  // After the last turn.
  AddressTable lay_out(StepBuilder& step, std::int64_t tile_rows) const;
  // Takes out of the finished step what its stages have declared, and is not true of them together.
  void correct(Step& step) const;

 private:
  struct Usage {
    Slot outer = 0;
    std::optional<int> written{};  // The turn, if it is written row by row.
    int last_turn = 0;
    bool tiled = false, streamed = false;
  };

  const Usage& usage_of(Slot outer) const { return arrays_[numbers_.at(outer)]; }

  Lowering* lowering_;
  std::unordered_set<graph::Value> outputs_;
  std::int64_t rows_;
  std::vector<Usage> arrays_;
  std::unordered_map<Slot, Slot> numbers_;
  int turn_ = 0;
};

}  // namespace kerata::backends::cpu
