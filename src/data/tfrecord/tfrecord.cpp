#include "kerata/tfrecord.h"

#include <glob.h>

#include <algorithm>
#include <map>

#include "core/format.h"
#include "data/rows.h"
#include "data/tfrecord/column.h"
#include "data/tfrecord/records.h"
#include "data/workers.h"

namespace kerata {
namespace {

using FileList = std::vector<std::filesystem::path>;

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
      return with_place([&] { return records.place(); },
                        [&] {
                          const std::optional<std::string_view> record = records.next();
                          if (!record) return false;
                          std::vector<data::EncodedFeature> features;
                          parse_example(*record, features);
                          visit(features);
                          return true;
                        });
    };
    if (with_context("cannot read " + file.string(), visit_file)) return;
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
    const std::size_t budget = holds_images() ? 8 << 20 : 256 << 10;
    return static_cast<std::int64_t>(std::clamp<std::size_t>(budget / row_bytes, 1, 256));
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

// Arrays that records are written into, a row each. Different rows may be written at once, with a Scratch each.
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

class RecordFile {
 public:
  RecordFile(std::shared_ptr<const RecordSchema> schema, const std::filesystem::path& path)
      : schema_(std::move(schema)),
        context_("cannot read " + path.string()),
        records_(with_context(context_, [&] { return data::open_records(path); })) {}

  std::optional<Batch> next_block() {
    const std::int64_t most = schema_->block_rows();
    const RecordBlock block(*schema_, most);
    const std::int64_t rows = with_context(
        context_, [&] { return schema_->holds_images() ? fill_in_parallel(block, most) : fill(block, most); });
    return rows == 0 ? std::nullopt : std::optional(block.first_rows(rows));
  }

 private:
  // Hands `use` each record and its row, and returns their number.
  template <class Use>
  std::int64_t read_records(std::int64_t most, const Use& use) {
    return with_place([&] { return records_.place(); },
                      [&] {
                        std::int64_t row = 0;
                        for (std::optional<std::string_view> record; row < most && (record = records_.next()); ++row) {
                          if (!use(row, *record)) return row + 1;
                        }
                        return row;
                      });
  }

  std::int64_t fill(const RecordBlock& block, std::int64_t most) {
    return read_records(most, [&](std::int64_t row, std::string_view record) {
      block.write(row, record, scratch_);
      return true;
    });
  }

  std::int64_t fill_in_parallel(const RecordBlock& block, std::int64_t most) {
    constexpr std::size_t kMostBytesHeld = 32 << 20;
    std::vector<std::string> records;
    std::vector<std::string> places;
    std::size_t bytes = 0;
    const std::int64_t rows = read_records(most, [&](std::int64_t /*row*/, std::string_view record) {
      bytes += records.emplace_back(record).size();
      places.push_back(records_.place());
      return bytes < kMostBytesHeld;
    });
    data::parallel_for(rows, [&](std::int64_t row) {
      RecordBlock::Scratch scratch;
      with_context(places[row], [&] { block.write(row, records[row], scratch); });
    });
    return rows;
  }

  std::shared_ptr<const RecordSchema> schema_;
  std::string context_;
  data::RecordReader records_;
  RecordBlock::Scratch scratch_;
};

}  // namespace

Dataset read_tfrecords(const FileList& files, const TFRecordOptions& options) {
  if (options.x.empty()) reject("read_tfrecords: x names no feature");
  for (const std::filesystem::path& file : files) {
    with_context("cannot read " + file.string(), [&] { data::checked_file_size(file); });
  }
  const auto schema = std::make_shared<const RecordSchema>(settle_schema(files, options));
  return Dataset::from_shards(std::ssize(files), [files, schema](std::int64_t shard) -> Dataset::Reader {
    return [file = std::make_shared<RecordFile>(schema, files[shard])] { return file->next_block(); };
  });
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
