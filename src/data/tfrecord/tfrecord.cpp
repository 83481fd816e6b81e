#include "kerata/tfrecord.h"

#include <glob.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "core/format.h"
#include "data/stage.h"
#include "data/tfrecord/column.h"
#include "data/tfrecord/records.h"
#include "kerata/device.h"

namespace kerata {
namespace {

using FileList = std::vector<std::filesystem::path>;

std::string cannot_read(const std::filesystem::path& file) { return "cannot read " + file.string(); }

// Like with_context, for places that are too many to put into words beforehand.
template <class Describe, class Work>
decltype(auto) with_place(const Describe& describe, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    reject("{}: {}", describe(), error.what());
  }
}

template <class Work>
decltype(auto) in_feature(std::string_view name, const Work& work) {
  return with_place([&] { return fmt::format("feature {:?}", name); }, work);
}

// Calls `visit` with the features of the first record that there is.
void visit_first_record(const FileList& files,
                        const std::function<void(const std::vector<data::EncodedFeature>&)>& visit) {
  if (files.empty()) reject("the list of TFRecord files is empty");
  for (const std::filesystem::path& file : files) {
    const auto visit_file = [&] {
      data::RecordReader records = data::open_records(file);
      return with_place([&] { return records.place().describe(); },
                        [&] {
                          const std::optional<std::string_view> record = records.next();
                          if (!record) return false;
                          std::vector<data::EncodedFeature> features;
                          parse_example(*record, features);
                          visit(features);
                          return true;
                        });
    };
    if (with_context(cannot_read(file), visit_file)) return;
  }
  reject("there are no records in {}{}", files[0].string(), files.size() > 1 ? " or the other files" : "");
}

struct RecordSchema {
  std::vector<data::FeatureColumn> columns;
  Batch form;  // With the right number of inputs, targets and weights.

  bool holds_images() const { return std::ranges::any_of(columns, &data::FeatureColumn::holds_images); }

  // Enough rows to hide the cost of a block, and few enough to stay in a core's cache.
  std::int64_t block_rows() const {
    std::size_t row_bytes = 0;
    for (const data::FeatureColumn& column : columns) row_bytes += column.row_bytes();
    return static_cast<std::int64_t>(std::clamp<std::size_t>((256 << 10) / row_bytes, 1, 256));
  }
};

RecordSchema settle_schema(const FileList& files, const TFRecordOptions& options) {
  RecordSchema schema;
  visit_first_record(files, [&](const std::vector<data::EncodedFeature>& features) {
    const auto add = [&](const Feature& wanted) {
      return in_feature(wanted.name, [&] {
        data::FeatureValues values;
        parse_feature(find_feature(features, wanted.name).message, values);
        return schema.columns.emplace_back(wanted, values).allocate(0);
      });
    };
    for (const Feature& feature : options.x) schema.form.x.push_back(add(feature));
    for (const Feature& feature : options.y) schema.form.y.push_back(add(feature));
    if (options.sample_weight) schema.form.sample_weight = add(*options.sample_weight);
  });
  return schema;
}

// Arrays that records are written into, a row each.
class RecordBlock {
 public:
  struct Scratch {
    std::vector<data::EncodedFeature> features;
    data::FeatureValues values;
  };

  RecordBlock(const RecordSchema& schema, std::int64_t rows) : schema_(schema) {
    for (const data::FeatureColumn& column : schema.columns) {
      starts_.push_back(arrays_.emplace_back(column.allocate(rows)).mutable_bytes().data());
    }
  }

  void write(std::int64_t row, std::string_view record, Scratch& scratch) const {
    parse_example(record, scratch.features);
    for (std::size_t i = 0; i < starts_.size(); ++i) {
      const data::FeatureColumn& column = schema_.columns[i];
      in_feature(column.name(), [&] {
        parse_feature(find_feature(scratch.features, column.name()).message, scratch.values);
        column.write_row(scratch.values, starts_[i] + row * column.row_bytes());
      });
    }
  }

  Batch first_rows(std::int64_t count) const {
    Arrays parts;
    for (const Array& array : arrays_) parts.push_back(array.slice(0, count));
    return data::with_columns(schema_.form, parts);
  }

 private:
  const RecordSchema& schema_;
  Arrays arrays_;
  std::vector<std::byte*> starts_;
};

// A record that is yet to be parsed, as one row of bytes. It names its file by number: a shuffle's buffer counts bytes,
// and the order must not depend on where the files lie.
struct EncodedRow {
  struct Origin {
    std::int64_t shard = 0;
    data::RecordPlace place;
  } origin;
  std::string_view record;

  static EncodedRow of(const Batch& row) {
    const std::span<const std::byte> bytes = row.x[0].bytes(), record = bytes.subspan(sizeof(Origin));
    Origin origin;
    std::memcpy(&origin, bytes.data(), sizeof(Origin));
    return {origin, {reinterpret_cast<const char*>(record.data()), record.size()}};
  }

  Batch to_batch() const {
    Array bytes = Array::uninitialized({1, std::int64_t{sizeof(Origin)} + std::ssize(record)}, DType::UInt8);
    std::memcpy(bytes.mutable_bytes().data(), &origin, sizeof(Origin));
    std::ranges::copy(std::as_bytes(std::span(record)), bytes.mutable_bytes().begin() + sizeof(Origin));
    return {{bytes}, {}, {}};
  }
};

class RecordFile {
 public:
  explicit RecordFile(const std::filesystem::path& path)
      : context_(cannot_read(path)), records_(with_context(context_, [&] { return data::open_records(path); })) {}

  std::optional<Batch> next_block(const RecordSchema& schema) {
    const std::int64_t most = schema.block_rows();
    const RecordBlock block(schema, most);
    std::int64_t rows = 0;
    at_place([&] {
      for (std::optional<std::string_view> record; rows < most && (record = records_.next()); ++rows) {
        block.write(rows, *record, scratch_);
      }
    });
    return rows == 0 ? std::nullopt : std::optional(block.first_rows(rows));
  }

  std::optional<Batch> next_encoded(std::int64_t shard) {
    std::optional<std::string_view> record;
    at_place([&] { record = records_.next(); });
    return record ? std::optional(EncodedRow{{shard, records_.place()}, *record}.to_batch()) : std::nullopt;
  }

 private:
  template <class Work>
  void at_place(const Work& work) {
    with_context(context_, [&] { with_place([&] { return records_.place().describe(); }, work); });
  }

  std::string context_;
  data::RecordReader records_;
  RecordBlock::Scratch scratch_;
};

Dataset parsed_in_blocks(const FileList& files, const std::shared_ptr<const RecordSchema>& schema) {
  return Dataset::from_files(files, [schema](const std::filesystem::path& path) -> Dataset::Reader {
    return [file = std::make_shared<RecordFile>(path), schema] { return file->next_block(*schema); };
  });
}

// Decoding is a map, so a shuffle goes before it, and a row that is passed over is not decoded.
Dataset decoded_on_demand(const FileList& files, const std::shared_ptr<const RecordSchema>& schema) {
  const auto open = [files](std::int64_t shard) -> Dataset::Reader {
    return [file = std::make_shared<RecordFile>(files[shard]), shard] { return file->next_encoded(shard); };
  };
  const auto decode = [files, schema](const Batch& row) {
    const EncodedRow encoded = EncodedRow::of(row);
    const EncodedRow::Origin& origin = encoded.origin;
    const RecordBlock block(*schema, 1);
    RecordBlock::Scratch scratch;
    with_place([&] { return fmt::format("{}: {}", cannot_read(files[origin.shard]), origin.place.describe()); },
               [&] { block.write(0, encoded.record, scratch); });
    return block.first_rows(1);
  };
  const auto source = std::make_shared<const data::SourceFiles>(files);
  return data::Stage::as_dataset(data::make_stream_stage(std::ssize(files), open, true, source))
      .map(decode, {.num_parallel_calls = std::min<std::int64_t>(num_threads(), data::kMostParallelCalls)});
}

}  // namespace

Dataset read_tfrecords(const FileList& files, const TFRecordOptions& options) {
  if (options.x.empty()) reject("read_tfrecords: x names no feature");
  for (const std::filesystem::path& file : files) {
    with_context(cannot_read(file), [&] { data::checked_file_size(file); });
  }
  const auto schema = std::make_shared<const RecordSchema>(settle_schema(files, options));
  return schema->holds_images() ? decoded_on_demand(files, schema) : parsed_in_blocks(files, schema);
}

std::vector<FeatureSummary> describe_tfrecords(const FileList& files) {
  std::vector<FeatureSummary> summaries;
  visit_first_record(files, [&](const std::vector<data::EncodedFeature>& features) {
    std::map<std::string_view, std::string_view> by_name;
    for (const auto& [name, message] : features) by_name[name] = message;
    for (const auto& feature : by_name) {
      in_feature(feature.first, [&] {
        data::FeatureValues values;
        parse_feature(feature.second, values);
        summaries.push_back(summarize_feature(feature.first, values));
      });
    }
  });
  return summaries;
}

FileList list_files(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) != 0) reject("no file matches \"{}\"", pattern);
  FileList files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(files);  // glob's own order follows the locale.
  return files;
}

}  // namespace kerata
