#include <crc32c/crc32c.h>
#include <cstring>
#include <fstream>
#include "core/memory.h"
#include "core/stored_arrays.h"
#include "tensor/frozen/exported_model.h"
#include "tensor/frozen/file_layout.h"

namespace kerata::tensor {
namespace {

// Far beyond any model, and low enough for the compiler, which writes out each use of a body and adds up all sizes.
constexpr std::uint64_t kMostJsonBytes = 64 << 20;
constexpr std::size_t kMostOpenSizes = 9, kMostBodyNesting = 32, kMostEntries = 1 << 21, kMostResults = 1024,
                      kMostAxes = 32;

std::int64_t number_within(const Config& number, std::int64_t least, std::int64_t most, std::string_view what) {
  const std::int64_t value = number.as_integer();
  if (value < least || value > most) reject("{} {} is out of range", what, value);
  return value;
}

std::vector<std::size_t> places_below(const Config& list, std::size_t count, std::string_view what) {
  std::vector<std::size_t> places;
  for (const Config& place : list.as_list())
    places.push_back(number_within(place, 0, static_cast<std::int64_t>(count) - 1, what));
  return places;
}

const Config::List& list_of_three(const Config& list) {
  if (list.as_list().size() != 3) reject("expected a list of 3 items, found {}", list.as_list().size());
  return list.as_list();
}

class GraphReader {
 public:
  GraphReader(std::shared_ptr<const std::byte> arrays, std::uint64_t array_bytes)
      : arrays_(std::move(arrays)), array_bytes_(array_bytes) {}

  graph::OpenGraph read(const Config& json) && {
    for (const Config& formula : json.at("formulas").as_list()) {
      const Config::List& parts = list_of_three(formula);
      const auto* name = std::ranges::find(kFormulaNames, parts[0].as_string());
      if (name == kFormulaNames.end()) reject("there is no kind of formula \"{:.40}\"", parts[0].as_string());
      graph_.formulas.push_back({static_cast<graph::Formula::Kind>(name - kFormulaNames.begin()), parts[1].as_integer(),
                                 parts[2].as_integer()});
    }
    for (const Config& body : json.at("bodies").as_list()) read_body(body);
    if (graph_.bodies.empty()) reject("it has no graph");
    return std::move(graph_);
  }

 private:
  // Of a body with each of its own bodies written out.
  struct Extent {
    std::size_t entries = 0, nesting = 1;
  };

  void read_body(const Config& json) {
    graph::OpenBody body;
    Extent extent;
    for (const Config& entry : json.at("nodes").as_list()) {
      const graph::OpenNode node = read_node(entry, body.nodes.size());
      if (node.op == graph::Op::Parameter && !body.nodes.empty() && body.nodes.back().op != node.op)
        reject("parameters must come first");
      extent.entries += 1 + node.operands.size();
      for (const std::size_t inner : node.bodies) {
        extent.entries += extents_[inner].entries;
        extent.nesting = std::max(extent.nesting, extents_[inner].nesting + 1);
      }
      if (extent.entries > kMostEntries) reject("the graph has more than {} nodes and operands", kMostEntries);
      body.nodes.push_back(node);
    }
    if (extent.nesting > kMostBodyNesting) reject("bodies are nested more than {} deep", kMostBodyNesting);
    body.results = places_below(json.at("results"), body.nodes.size(), "the result");
    if (body.results.size() > kMostResults) reject("a body has more than {} results", kMostResults);
    extent.entries += body.results.size();
    for (const std::size_t result : body.results) {
      if (has_trait(body.nodes[result].op, graph::kSeveralResults)) reject("result {} is no single value", result);
    }
    graph_.bodies.push_back(std::move(body));
    extents_.push_back(extent);
  }

  graph::OpenNode read_node(const Config& json, std::size_t earlier) const {
    const std::optional<graph::Op> op = graph::op_named(json.at("op").as_string());
    if (!op) reject("there is no op \"{:.40}\"", json.at("op").as_string());
    const std::size_t formulas = graph_.formulas.size();
    graph::OpenNode node{.op = *op,
                         .dtype = dtype_named(json.at("dtype").as_string()),
                         .shape = places_below(json.at("shape"), formulas, "the formula"),
                         .operands = places_below(json.at("operands"), earlier, "the operand"),
                         .bodies = places_below(json.at("bodies"), graph_.bodies.size(), "the body")};
    if (node.shape.size() > kMostAxes) reject("a value has more than {} axes", kMostAxes);
    if (op == graph::Op::Composite && node.bodies.size() != 1) reject("a composite takes 1 body");
    for (const Config& field : json.at("fields").as_list())
      node.fields.push_back(places_below(field, formulas, "the formula"));
    if (op != graph::Op::Constant) return node;
    if (const Config* scalar = json.find("scalar")) {
      const Config::List& parts = list_of_three(*scalar);
      if (!node.shape.empty()) reject("a constant that depends on a size must be a scalar");
      node.scalar = {places_below(Config::List{parts[0]}, formulas, "the formula")[0], parts[1].as_number(),
                     parts[2].as_number()};
      return node;
    }
    const graph::Type type = graph_.type_of(node);
    const std::int64_t offset =
        number_within(json.at("offset"), 0, static_cast<std::int64_t>(array_bytes_) - type.bytes(), "the offset");
    if (offset % FrozenFileStart::kAlignment != 0) reject("the offset {} is not aligned", offset);
    node.constant = Array::borrow(type.shape, type.dtype, {arrays_, arrays_.get() + offset});
    check_elements(node.constant);
    return node;
  }

  std::shared_ptr<const std::byte> arrays_;
  std::uint64_t array_bytes_;
  graph::OpenGraph graph_;
  std::vector<Extent> extents_;
};

// Callers size their memory by these.
void check_ends(const ExportedModel& model) {
  const OpenFunction& function = model.function;
  const graph::OpenBody& main = function.graph.main();
  const std::size_t reports = function.index_rules.empty() ? 0 : 1;
  if (model.input_names.empty() || model.input_names.size() != function.inputs().size() || model.output_names.empty() ||
      model.output_names.size() + reports != main.results.size()) {
    reject("its inputs and outputs are not those of its graph");
  }
  if (function.most.empty() || function.most.size() > kMostOpenSizes || function.example.size() != function.most.size())
    reject("its open sizes are not listed");
  std::vector<bool> is_used(function.most.size());
  for (const graph::OpenNode& input : function.inputs()) {
    if (input.shape.empty()) reject("an input has no axis of rows");
    for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
      const graph::Formula& size = function.graph.formulas[input.shape[axis]];
      const bool is_open = size.kind == graph::Formula::Kind::Open && size.a >= 0 && size.a < std::ssize(is_used);
      if (is_open ? (size.a == 0) != (axis == 0) : axis == 0 || size.kind != graph::Formula::Kind::Number || size.a < 1)
        reject("axis {} of an input is neither fixed nor open", axis);
      if (is_open) is_used[size.a] = true;
    }
  }
  if (std::ranges::count(is_used, false) > 0) reject("no input has one of its open sizes");
  if (reports > 0 &&
      function.graph.type_of(main.nodes[main.results[0]]) != graph::Type{DType::Float32, {1, kReportSize}})
    reject("its report of indices has another type");
  for (const graph::Type& output : function.output_types()) {
    if (output.shape.rank() == 0) reject("an output has no axis of rows");
  }
  graph::instantiate(function.graph, function.example);
}

ExportedModel read_model(const Config& json, GraphReader graph) {
  ExportedModel model{.name = json.at("name").as_string()};
  for (const Config& name : json.at("inputs").as_list()) model.input_names.push_back(name.as_string());
  for (const Config& name : json.at("outputs").as_list()) model.output_names.push_back(name.as_string());
  OpenFunction& function = model.function;
  for (const Config& size : json.at("example_sizes").as_list())
    function.example.push_back(number_within(size, 1, INT32_MAX, "the size"));
  for (const Config& size : json.at("most_sizes").as_list())
    function.most.push_back(number_within(size, 1, INT32_MAX, "the size"));
  function.mixes_rows = json.at("mixes_rows").as_bool();
  for (const Config& rule : json.at("index_rules").as_list()) {
    function.index_rules.push_back(
        {number_within(rule.at("count"), 0, UINT32_MAX, "the count"), rule.at("noun").as_string(),
         number_within(rule.at("from_end_of"), 0, UINT32_MAX, "the count"), rule.at("whole").as_bool(),
         rule.at("message").as_string(), rule.at("place").as_string()});
  }
  function.graph = std::move(graph).read(json);
  check_ends(model);
  return model;
}

FrozenFileStart checked_start(const std::byte* bytes, std::uint64_t size) {
  FrozenFileStart start;
  std::memcpy(static_cast<void*>(&start), bytes, std::min<std::uint64_t>(size, sizeof start));
  if (start.magic != FrozenFileStart::kMagic) reject("it is no frozen model");
  if (size < sizeof start) reject("it is cut short, at {} bytes", size);
  if (start.version != FrozenFileStart::kVersion) {
    reject("its format has the version {}, and this Kerata reads {}: it is damaged, or from a newer Kerata",
           start.version, FrozenFileStart::kVersion);
  }
  if (start.file_bytes != size)
    reject("it is {}: it has {} bytes, and should have {}", size < start.file_bytes ? "cut short" : "damaged", size,
           start.file_bytes);
  return start;
}

}  // namespace

bool is_frozen_file(const std::filesystem::path& path) {
  if (path.extension() == ".kerata") return true;
  std::array<char, FrozenFileStart::kMagic.size()> magic{};
  if (std::error_code ignored; is_regular_file(path, ignored))
    std::ifstream(path, std::ios::binary).read(magic.data(), magic.size());
  return magic == FrozenFileStart::kMagic;
}

ExportedModel parse_frozen(const std::shared_ptr<const std::byte>& bytes, std::size_t size) {
  const FrozenFileStart start = checked_start(bytes.get(), size);
  const auto* text = reinterpret_cast<const char*>(bytes.get());
  if (crc32c::Crc32c(text + FrozenFileStart::kChecked, size - FrozenFileStart::kChecked) != start.checksum)
    reject("it is damaged: its checksum does not match");
  if (start.json_bytes > kMostJsonBytes) reject("its graph takes more than {}", format_bytes(kMostJsonBytes));
  const std::uint64_t arrays = FrozenFileStart::aligned(sizeof start + start.json_bytes);
  if (arrays > size) reject("its graph goes on beyond its end");
  return read_model(Config::parse({text + sizeof start, start.json_bytes}),
                    GraphReader({bytes, bytes.get() + arrays}, size - arrays));
}

ExportedModel load_frozen(const std::filesystem::path& path) {
  return with_context(fmt::format("cannot read {}", path.string()), [&] {
    std::error_code error;
    const std::uintmax_t size = file_size(path, error);
    if (error) reject("{}", error.message());
    const std::shared_ptr<std::byte> bytes = allocate(std::max<std::uintmax_t>(size, sizeof(FrozenFileStart)));
    std::ifstream file(path, std::ios::binary);
    const auto read = [&](std::uintmax_t begin, std::uintmax_t end) {
      if (!file.read(reinterpret_cast<char*>(bytes.get() + begin), static_cast<std::streamsize>(end - begin)))
        reject("{}", file.eof() ? "it shrank as it was read" : std::generic_category().message(errno));
    };
    // Another kind of file is refused before it is read.
    const std::uintmax_t first = std::min<std::uintmax_t>(size, sizeof(FrozenFileStart));
    read(0, first);
    checked_start(bytes.get(), size);
    read(first, size);
    return parse_frozen(bytes, size);
  });
}

}  // namespace kerata::tensor
