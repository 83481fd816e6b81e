#include <array>
#include <numeric>
#include <span>

#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

// Keys ascend as the elements with these bits do.
std::uint32_t sort_key(std::uint32_t bits, DType dtype) {
  constexpr std::uint32_t kSign = 0x80000000, kInfinity = 0x7f800000;
  if (dtype != DType::Float32) return dtype == DType::Int32 ? bits ^ kSign : bits;
  const std::uint32_t magnitude = bits & ~kSign;
  if (magnitude > kInfinity) return ~0U;
  return bits == magnitude ? kSign + magnitude : kSign - magnitude;
}

// An entry is a key above its index, so equal keys keep their order. `spare` is as long.
void sort_entries(std::span<std::uint64_t> entries, std::span<std::uint64_t> spare) {
  constexpr std::size_t kLeastForRadix = 48;
  if (entries.size() < kLeastForRadix) return std::sort(entries.begin(), entries.end());
  for (int shift = 32; shift < 64; shift += 8) {
    std::array<std::uint32_t, 256> starts{};
    for (const std::uint64_t entry : entries) ++starts[entry >> shift & 0xff];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const std::uint64_t entry : entries) spare[starts[entry >> shift & 0xff]++] = entry;
    std::swap(entries, spare);
  }
}

void lower_sort(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  const graph::Type& type = node->operands[0]->type;
  const std::int64_t length = type.shape[-1], rows = length == 0 ? 0 : type.shape.elements() / length;
  const std::int64_t tasks = std::min<std::int64_t>(rows, lowering.threads());

  StepBuilder step(lowering, *node);
  const Place x = step.read(node->operands[0]);
  const Place values = step.write_bytes(type.bytes()), indices = step.write_bytes(type.bytes());
  const Place memory = step.write_bytes(tasks * 2 * length * static_cast<std::int64_t>(sizeof(std::uint64_t)));
  lowering.define_results(node, {values.slot, indices.slot});
  if (rows == 0) return step.finish([](const Frame&) {});

  step.finish([=, dtype = type.dtype, share = divide_up(rows, tasks)](const Frame& frame) {
    constexpr std::int64_t kCostOfElement = 16;
    frame.for_each_range(rows, length * kCostOfElement, share, [&](std::int64_t begin, std::int64_t end, std::byte*) {
      const std::span entries(frame.at<std::uint64_t>(memory) + begin / share * 2 * length, length);
      for (std::int64_t first = begin * length; first < end * length; first += length) {
        const std::uint32_t* row = frame.at<std::uint32_t>(x) + first;
        for (std::int64_t i = 0; i < length; ++i) entries[i] = std::uint64_t{sort_key(row[i], dtype)} << 32 | i;
        sort_entries(entries, {entries.data() + length, entries.size()});
        for (std::int64_t i = 0; i < length; ++i) {
          const auto index = static_cast<std::uint32_t>(entries[i]);
          frame.at<std::uint32_t>(values)[first + i] = row[index];
          frame.at<std::uint32_t>(indices)[first + i] = index;
        }
      }
    });
  });
}

}  // namespace

extern const Kernel kSortKernel{.lower = lower_sort};

}  // namespace kerata::backends::cpu
