#include <crc32c/crc32c.h>
#include <cstring>
#include <map>
#include "core/file.h"
#include "tensor/frozen/exported_model.h"
#include "tensor/frozen/file_layout.h"

namespace kerata::tensor {
namespace {

template <class Item>
Config list_of(const std::vector<Item>& items) {
  return Config::List(items.begin(), items.end());
}

class FrozenWriter {
 public:
  explicit FrozenWriter(const ExportedModel& model) {
    const OpenFunction& function = model.function;
    Config::List formulas, bodies, rules;
    for (const auto& [kind, a, b] : function.graph.formulas)
      formulas.emplace_back(Config::List{std::string(kFormulaNames[static_cast<std::size_t>(kind)]), a, b});
    for (const graph::OpenBody& body : function.graph.bodies) {
      Config::List nodes;
      for (const graph::OpenNode& node : body.nodes) nodes.push_back(described(node));
      bodies.emplace_back(Config::Object{{"nodes", std::move(nodes)}, {"results", list_of(body.results)}});
    }
    for (const IndexRule& rule : function.index_rules) {
      rules.emplace_back(Config::Object{{"count", rule.count},
                                        {"noun", rule.noun},
                                        {"from_end_of", rule.from_end_of},
                                        {"whole", rule.whole},
                                        {"message", rule.message},
                                        {"place", rule.place}});
    }
    json_ = Config(Config::Object{{"name", model.name},
                                  {"inputs", list_of(model.input_names)},
                                  {"outputs", list_of(model.output_names)},

                                  {"example_sizes", list_of(function.example)},
                                  {"most_sizes", list_of(function.most)},
                                  {"mixes_rows", function.mixes_rows},
                                  {"index_rules", std::move(rules)},
                                  {"formulas", std::move(formulas)},
                                  {"bodies", std::move(bodies)}})
                .dump();
  }

  std::string bytes() const {
    const std::uint64_t arrays = FrozenFileStart::aligned(sizeof(FrozenFileStart) + json_.size());
    FrozenFileStart start{.file_bytes = arrays + array_bytes_, .json_bytes = json_.size()};
    std::string all(start.file_bytes, '\0');
    std::memcpy(all.data(), &start, sizeof start);
    json_.copy(&all[sizeof start], json_.size());
    for (const auto& [array, offset] : offsets_)
      std::copy_n(reinterpret_cast<const char*>(array.first), array.second, &all[arrays + offset]);
    start.checksum = crc32c::Crc32c(&all[FrozenFileStart::kChecked], all.size() - FrozenFileStart::kChecked);
    std::memcpy(all.data(), &start, sizeof start);
    return all;
  }

 private:
  Config described(const graph::OpenNode& node) {
    Config::List fields;
    for (const std::vector<graph::Size>& field : node.fields) fields.push_back(list_of(field));
    Config entry =
        Config::Object{{"op", std::string(to_string(node.op))}, {"dtype", std::string(to_string(node.dtype))},
                       {"shape", list_of(node.shape)},          {"fields", std::move(fields)},
                       {"operands", list_of(node.operands)},    {"bodies", list_of(node.bodies)}};
    if (node.scalar) entry.set("scalar", Config::List{node.scalar->size, node.scalar->factor, node.scalar->power});
    if (node.constant.defined()) {
      const std::span<const std::byte> elements = node.constant.bytes();
      const auto [known, is_new] = offsets_.try_emplace({elements.data(), elements.size()}, array_bytes_);
      if (is_new) array_bytes_ = FrozenFileStart::aligned(array_bytes_ + elements.size());
      entry.set("offset", known->second);
    }
    return entry;
  }

  std::string json_;
  std::map<std::pair<const std::byte*, std::size_t>, std::uint64_t> offsets_;  // Tied weights are stored once.
  std::uint64_t array_bytes_ = 0;
};

}  // namespace

void save_frozen(const ExportedModel& model, const std::filesystem::path& path) {
  write_file(path, FrozenWriter(model).bytes());
}

}  // namespace kerata::tensor
