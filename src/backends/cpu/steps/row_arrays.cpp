#include "backends/cpu/steps/row_arrays.h"

#include "backends/cpu/compiler/arena.h"

namespace kerata::backends::cpu {

Frame AddressTable::frame_in(std::byte* scratch, const Frame& outer) const {
  auto* addresses = reinterpret_cast<std::byte**>(scratch + start);
  std::ranges::transform(outer_slots, addresses, [&](Slot slot) { return outer.addresses[slot]; });
  return {addresses, outer.workers};
}

void AddressTable::move_tiles_to(std::int64_t row, std::byte* scratch) const {
  auto* addresses = reinterpret_cast<std::byte**>(scratch + start);
  for (const Tile& tile : tiles) addresses[tile.slot] = scratch + (tile.start - row * tile.row_bytes);
}

RowArrays::RowArrays(Lowering& lowering, const Group& group, std::int64_t rows)
    : lowering_(&lowering), outputs_(group.outputs.begin(), group.outputs.end()), rows_(rows) {}

Slot RowArrays::use(Slot outer) {
  const auto [number, is_new] = numbers_.try_emplace(outer, static_cast<Slot>(arrays_.size()));
  if (is_new) arrays_.push_back({outer});
  arrays_[number->second].last_turn = turn_;
  return number->second;
}

void RowArrays::end_turn(const graph::Values& written) {
  for (const graph::Value& value : written) {
    Usage& array = arrays_[use(lowering_->view(value).slot)];
    array.written = turn_;
    array.tiled = !outputs_.contains(value);
  }
  ++turn_;
}

AddressTable RowArrays::lay_out(StepBuilder& step, std::int64_t tile_rows) const {
  AddressTable table{.start = step.reserve_scratch(static_cast<std::int64_t>(arrays_.size() * sizeof(std::byte*)))};
  std::vector<Tenancy> tenancies;
  for (Slot own = 0; own < std::ssize(arrays_); ++own) {
    const Usage& array = arrays_[own];
    table.outer_slots.push_back(array.outer);
    if (array.tiled) {
      const std::int64_t row_bytes = lowering_->slots[array.outer].bytes / rows_;
      table.tiles.push_back({.slot = own, .row_bytes = row_bytes});
      // Loads wait for stores that are a multiple of 4 kB away, so tiles are not.
      tenancies.push_back(
          {round_up(row_bytes * tile_rows, kCacheLine) + 2 * kCacheLine, *array.written, array.last_turn});
    } else if (array.written) {
      for (const Usage& done : arrays_) {
        if (done.last_turn < *array.written) step.allow_overwrite({array.outer}, {done.outer});
      }
    }
  }
  const std::int64_t tiles = step.reserve_scratch(assign_offsets(tenancies));
  for (std::size_t i = 0; i < tenancies.size(); ++i) table.tiles[i].start = tiles + tenancies[i].offset;
  return table;
}

void RowArrays::correct(Step& step) const {
  std::erase_if(step.overwrites, [&](const Overwrite& overwrite) {
    const Usage &written = usage_of(overwrite.written), &read = usage_of(overwrite.read);
    return written.tiled || read.last_turn > *written.written || std::ranges::count(step.writes, overwrite.read) > 0;
  });
  for (const Usage& array : arrays_) {
    if (!array.written) continue;
    const std::size_t spared =
        std::erase(step.reads, array.outer) + (array.tiled ? std::erase(step.writes, array.outer) : 0);
    step.bytes_accessed -= static_cast<double>(spared) * static_cast<double>(lowering_->slots[array.outer].bytes);
  }
}

}  // namespace kerata::backends::cpu
