#include "core/file.h"
#include "kerata/io.h"

namespace kerata {

void save_text(const std::filesystem::path& path, std::string_view text) { write_file(path, text); }

void check_writable(const std::filesystem::path& path) { const AtomicFile never_committed(path); }

}  // namespace kerata
