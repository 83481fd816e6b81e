#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kerata/dataset.h"

namespace kerata {

/// One feature of a `tf.train.Example`, and the array that it becomes. What is left out follows the first record.
struct Feature {
  std::string name;
  /// Of one row; one size may be -1. Images are resized to it. By default a scalar, a vector or the first image's
  /// shape.
  std::optional<Shape> shape{};
  /// By default float32 for a float list, int32 for an int64 list and uint8 for bytes. If it is given, bytes are
  /// little-endian values of this type, as for `tf.io.decode_raw`, and are never taken for an image.
  std::optional<DType> dtype{};
};

/// The features that become each part of a `Batch`.
struct TFRecordOptions {
  std::vector<Feature> x;
  std::vector<Feature> y{};
  std::optional<Feature> sample_weight{};
};

/// Streams these files of `tf.train.Example`, plain or gzipped, with one row a record. Each file is a shard, as for
/// `Dataset::from_shards`. The first record is read now, and every checksum is verified as it is reached.
Dataset read_tfrecords(const std::vector<std::filesystem::path>& files, const TFRecordOptions& options);

/// What a record holds under one name.
struct FeatureSummary {
  enum class Kind { Empty, Floats, Integers, Bytes, Image };

  std::string name;
  Kind kind = Kind::Empty;
  Shape shape;  ///< What a `Feature` would get by default.
};

/// The features of the first record in these files, in the order of their names.
std::vector<FeatureSummary> describe_tfrecords(const std::vector<std::filesystem::path>& files);

/// The files that a shell pattern such as "train-*-of-00016" matches, in order. Throws if there are none.
std::vector<std::filesystem::path> list_files(const std::string& pattern);

}  // namespace kerata
