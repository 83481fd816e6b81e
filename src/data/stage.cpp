#include "data/stage.h"

#include "core/random.h"

namespace kerata::data {

Draw Draw::in_round(std::int64_t number) const {
  Draw draw{seed, hash_combine(round, number)};
  if (shard_order) draw.shard_order = hash_combine(*shard_order, number);
  return draw;
}

std::int64_t Cursor::skip(std::int64_t count) {
  constexpr std::int64_t kElementsAtOnce = 64;
  std::int64_t done = 0;
  while (done < count) {
    Rows dropped;
    const std::int64_t found = read(std::min(count - done, kElementsAtOnce), dropped);
    if (found == 0) break;
    done += found;
  }
  return done;
}

}  // namespace kerata::data
