#include "formats/hdf5/reader.h"

#include <cerrno>
#include <cstdio>
#include <limits>
#include <system_error>

#include "core/format.h"
#include "formats/hdf5/queries.h"

namespace kerata::formats {

Hdf5Reader::Hdf5Reader(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) reject("it cannot be opened: {}", std::generic_category().message(errno));
  const int descriptor = fileno(file.get());
  sandbox_ =
      std::make_unique<Sandbox>([descriptor](const Channel& channel) { hdf5_query::serve(descriptor, channel); });
  const std::vector<std::string> entries = ask("the HDF5 data", {hdf5_query::kEntries});
  for (std::size_t i = 0; i + 1 < entries.size(); i += 2) {
    (entries[i] == hdf5_query::kGroup ? groups_ : datasets_).insert(entries[i + 1]);
  }
}

std::vector<std::string> Hdf5Reader::ask(std::string_view what, const std::vector<std::string>& request,
                                         std::span<std::byte> bytes) const {
  try {
    const Channel channel = sandbox_->channel();
    channel.send_texts(request);
    std::vector<std::string> answer = channel.receive_texts();
    if (answer.at(0) == hdf5_query::kRefused) reject("{}", answer.at(1));
    if (answer.at(0) != hdf5_query::kDone) reject("{} is cut off or damaged ({:.200})", what, answer.at(1));
    channel.receive(bytes);
    answer.erase(answer.begin());
    return answer;
  } catch (const ChannelClosed&) {
    reject("{} is cut off or damaged (the HDF5 library crashes on it, or never comes to an end)", what);
  }
}

Shape Hdf5Reader::shape(const std::string& dataset) const {
  if (!datasets_.contains(dataset)) reject("{} is missing", dataset);
  std::vector<std::int64_t> sizes;
  for (const std::string& size : ask(dataset, {hdf5_query::kShape, dataset})) {
    sizes.push_back(std::min<std::uint64_t>(std::stoull(size), std::numeric_limits<std::int64_t>::max()));
  }
  return Shape(std::move(sizes));
}

Array Hdf5Reader::read(const std::string& dataset, DType dtype) const {
  Array values = Array::zeros(shape(dataset), computed_as(dtype));
  ask(dataset, {hdf5_query::kValues, dataset, std::string(to_string(values.dtype()))}, values.mutable_bytes());
  return values.astype(dtype);
}

std::optional<std::vector<std::string>> Hdf5Reader::strings(const std::string& group,
                                                            const std::string& attribute) const {
  if (!has_group(group)) reject("the group {} is missing", group);
  std::vector<std::string> texts = ask("the attribute " + attribute, {hdf5_query::kTexts, group, attribute});
  if (texts.empty()) return std::nullopt;
  texts.erase(texts.begin());
  return texts;
}

}  // namespace kerata::formats
