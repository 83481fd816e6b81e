#pragma once

#include <string>
#include <vector>

#include "kerata/datasets.h"

namespace kerata::data {

struct PublishedFile {
  std::string name;
  std::string sha256;
};

// A data set as Keras downloads it: NAME.npz, or four IDX files that it keeps in a folder NAME.
struct PublishedDataset {
  std::string name;
  std::vector<PublishedFile> files;
};

// Loads a copy that is on this machine, in either form, or else downloads one into the cache.
datasets::Split load_published(const PublishedDataset& dataset, const datasets::Progress& progress);

}  // namespace kerata::data
