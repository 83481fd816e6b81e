#include "backends/cpu/compiler/row_fusion.h"

#include <algorithm>
#include <limits>
#include <set>
#include <unordered_set>

#include "backends/cpu/compiler/row_layout.h"
#include "backends/cpu/steps/row_kernel.h"

namespace kerata::backends::cpu {
namespace {

// A group that joins another runs at that one's place, and that one is its host. Any other is its own host.
class RowFuser {
 public:
  explicit RowFuser(std::vector<Group>& groups) : groups_(&groups), parts_(groups.size()) {
    for (int i = 0; i < std::ssize(groups); ++i) describe(i);
  }

  // As in fuse(), a group may join only the first that uses it, so no cycle can form.
  void join_first_users() {
    for (int i = static_cast<int>(parts_.size()); i-- > 0;) {
      Part& part = parts_[i];
      move(i, can_join_first_user(part) ? part.first_user : i);
      for (const Read& read : part.reads) {
        if (!read.maker) continue;
        Part& maker = parts_[*read.maker];
        if (part.host < maker.first_user) maker.is_read_along_rows = true;
        maker.first_user = std::min(maker.first_user, part.host);
        if (part.host == maker.first_user) maker.is_read_along_rows &= read.along_rows;
      }
    }
  }

  // A sum over rows, such as the gradient of a scale, joins a host that goes through the same array anyway.
  void join_column_sums() {
    std::unordered_map<const graph::Node*, std::set<int>> hosts_of_array;
    for (int i = 0; i < std::ssize(parts_); ++i) {
      const int host = parts_[i].host;
      if (parts_[host].guests.size() < 2) continue;
      for (const Read& read : parts_[i].reads) hosts_of_array[read.array].insert(host);
      hosts_of_array[(*groups_)[i].outputs.front().get()].insert(host);
    }
    for (int i = 0; i < std::ssize(parts_); ++i) {
      const graph::Value& anchor = (*groups_)[i].anchor;
      if (!anchor || !is_column_sum(*anchor) || anchor->shape().elements() < 2) continue;
      int earliest = 0;
      for (const Read& read : parts_[i].reads) earliest = std::max(earliest, read.maker ? parts_[*read.maker].host : 0);
      for (const Read& read : parts_[i].reads) {
        const std::set<int>& hosts = hosts_of_array[read.array];
        const auto host = hosts.lower_bound(earliest);
        if (read.elements < 2 || host == hosts.end() || !can_add_up_in(*host, i)) continue;
        parts_[i].guests.clear();
        parts_[i].host = *host;
        parts_[*host].guests.insert(parts_[*host].guests.begin(), i);
        break;
      }
    }
  }

  void merge(const graph::Values& results) {
    std::unordered_set<const graph::Node*> needed_outside;
    for (const graph::Value& result : results) needed_outside.insert(under_views(result));
    for (const Part& part : parts_) {
      for (const Read& read : part.reads) {
        const int host = read.maker ? parts_[*read.maker].host : part.host;
        if (host != part.host && parts_[host].guests.size() > 1) needed_outside.insert(read.source);
      }
    }
    std::vector<Group> merged;
    for (const Part& host : parts_) {
      if (host.guests.size() == 1) merged.push_back(std::move((*groups_)[host.host]));
      if (host.guests.size() < 2) continue;
      Group& group = merged.emplace_back(Group{.kernel = &kRowKernel});
      for (auto guest = host.guests.rbegin(); guest != host.guests.rend(); ++guest) {
        std::ranges::copy((*groups_)[*guest].nodes(), std::back_inserter(group.members));
      }
      std::ranges::copy_if(group.members, std::back_inserter(group.outputs),
                           [&](const graph::Value& member) { return needed_outside.contains(member.get()); });
    }
    *groups_ = std::move(merged);
  }

 private:
  static constexpr int kNobody = std::numeric_limits<int>::max();

  // A group's use of something from outside it.
  struct Read {
    const graph::Node* source = nullptr;
    const graph::Node* array = nullptr;  // The same for all the outputs of one group.
    std::int64_t elements = 0;           // Of the source.
    std::optional<int> maker;
    bool along_rows = false;
  };

  struct Part {
    std::vector<Read> reads;
    std::int64_t extent = 0;
    std::int64_t rows = 0;  // Those that it reduces, or that a reduction before it did. 0 if there are none.
    bool reduces = false, is_elementwise = false;
    int host = 0, first_user = kNobody;
    bool is_read_along_rows = false;  // By its first user.

    // Of a host.
    std::vector<int> guests;  // The last first. It is one of them.
    std::vector<const graph::Node*> wide_arrays;
    std::int64_t widest = 0;
    bool has_reduction = false;
  };

  void describe(int number) {
    const Group& group = (*groups_)[number];
    Part& part = parts_[number];
    part.extent = extent_of(group.anchor ? *group.anchor : *group.members.front());
    part.is_elementwise =
        !group.anchor && std::ranges::count(group.members, graph::Op::Composite, &graph::Node::op) == 0;
    part.reduces = group.anchor && is_row_reduction(*group.anchor);
    if (part.reduces) part.rows = group.anchor->shape().elements();
    const graph::Values nodes = group.nodes();
    for (const graph::Value& output : group.outputs) makers_[output.get()] = number;
    std::unordered_set<const graph::Node*> own;
    for (const graph::Value& node : nodes) own.insert(node.get());
    for (const graph::Value& node : nodes) {
      for (const graph::Value& operand : node->operands) {
        const graph::Node* source = under_views(operand);
        if (own.contains(source)) continue;
        Read& read = part.reads.emplace_back(source, source, source->shape().elements());
        const auto maker = makers_.find(source);
        if (maker == makers_.end()) continue;
        const Part& made_by = parts_[maker->second];
        read.maker = maker->second;
        read.array = (*groups_)[maker->second].outputs.front().get();
        read.along_rows = (made_by.reduces || (made_by.is_elementwise && source->op != graph::Op::Reduce)) &&
                          stays_in_its_row(operand);
        if (part.is_elementwise && read.along_rows && made_by.rows > 0) part.rows = made_by.rows;
      }
    }
  }

  void move(int guest, int number) {
    Part& part = parts_[guest];
    Part& host = parts_[part.host = number];
    host.guests.push_back(guest);
    host.widest = std::max(host.widest, part.extent);
    host.has_reduction |= part.reduces;
    for (const Read& read : part.reads) {
      if (host.rows > 0 && read.elements > host.rows) host.wide_arrays.push_back(read.array);
    }
  }

  bool can_join_first_user(const Part& part) const {
    // Each stage has registers of its own.
    constexpr std::size_t kMostGuests = 64;
    if (!part.is_read_along_rows) return false;
    const Part& host = parts_[part.first_user];
    if (host.rows == 0 || host.guests.size() >= kMostGuests || part.extent % host.rows != 0) return false;
    if (part.rows != 0 && part.rows != host.rows) return false;
    if (!suits_row_kernel(host.rows, std::max(host.widest, part.extent) / host.rows)) return false;
    // Reductions of unrelated arrays would save no read, and keep all those arrays alive until the last is ready.
    return !part.reduces || !host.has_reduction || std::ranges::any_of(part.reads, [&](const Read& read) {
      return std::ranges::count(host.wide_arrays, read.array) > 0;
    });
  }

  bool can_add_up_in(int number, int sum) const {
    const Part &host = parts_[number], &part = parts_[sum];
    const std::int64_t width = host.widest / host.rows;
    return number < part.first_user && part.extent == host.widest && suits_sums_in_row_kernel(host.rows, width) &&
           (*groups_)[sum].anchor->shape().elements() <= width &&
           std::ranges::all_of(
               part.reads,
               [&](const Read& read) { return read.along_rows || !read.maker || parts_[*read.maker].host != number; });
  }

  std::vector<Group>* groups_;
  std::vector<Part> parts_;  // By group.
  std::unordered_map<const graph::Node*, int> makers_;
};

}  // namespace

void fuse_along_rows(std::vector<Group>& groups, const graph::Values& results) {
  if (std::ranges::none_of(groups, [](const Group& group) { return group.anchor && is_row_reduction(*group.anchor); }))
    return;
  RowFuser fuser(groups);
  fuser.join_first_users();
  fuser.join_column_sums();
  fuser.merge(results);
}

}  // namespace kerata::backends::cpu
