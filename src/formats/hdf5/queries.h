#pragma once

#include "formats/hdf5/sandbox.h"

// What a reader asks of HDF5. A request is a list of texts: one of these, and then its arguments.
namespace kerata::formats::hdf5_query {

// Gives, for each entry, kGroup or kDataset and then its path.
inline constexpr const char* kEntries = "entries";
inline constexpr const char* kGroup = "group";
inline constexpr const char* kDataset = "dataset";
// Of a dataset. Gives its sizes.
inline constexpr const char* kShape = "shape";
// Of a dataset and the name of a 32-bit type. Gives no texts, and then the bytes.
inline constexpr const char* kValues = "values";
// Of a group and an attribute's name. Gives nothing if there is none, or else its name and then its texts.
inline constexpr const char* kTexts = "texts";

// An answer starts with one of these. After the last two, it holds only the cause.
inline constexpr const char* kDone = "done";
inline constexpr const char* kRefused = "refused";
inline constexpr const char* kDamaged = "damaged";

// Answers requests about the HDF5 file that is open as `descriptor`. To be run in a Sandbox.
void serve(int descriptor, const Channel& channel);

}  // namespace kerata::formats::hdf5_query
