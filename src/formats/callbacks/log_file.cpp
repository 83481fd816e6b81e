#include "formats/callbacks/log_file.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "core/format.h"

namespace kerata::formats {

void make_folders_for(const std::filesystem::path& file) {
  std::error_code error;
  if (file.has_parent_path()) std::filesystem::create_directories(file.parent_path(), error);
  if (error) reject("cannot make the folder {}: {}", file.parent_path().string(), error.message());
}

void append_to_file(const std::filesystem::path& file, std::string_view bytes) {
  const auto failure = [&] {
    return fmt::format("cannot write {}: {}", file.string(), std::generic_category().message(errno));
  };
  std::ofstream out(file, std::ios::binary | std::ios::app);
  if (!out) throw InputError(failure());
  out << bytes;
  out.close();
  if (!out) throw Error(failure());
}

}  // namespace kerata::formats
