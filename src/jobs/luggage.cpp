#include "jobs/luggage.h"

#include <sys/utsname.h>

#include <map>

#include "core/module.h"
#include "jobs/providers/gcloud.h"
#include "kerata/version.h"

namespace kerata::jobs {
namespace {

namespace fs = std::filesystem;

void require_file(std::string_view what, const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) reject("{} {} is not a file", what, path.string());
}

Command copying(const fs::path& file, const fs::path& target) { return {{"cat"}, file, target}; }

// An unpacked archive holds all its libraries, and can be packed again. A build's are elsewhere, so it needs the
// archive that was made from it.
Command packing_kerata(const Request& request, const JobFolder& folder) {
  if (!request.archive.empty()) {
    require_file("the archive", request.archive);
    return copying(request.archive, folder.archive());
  }
  const fs::path prefix = own_prefix();
  if (fs::exists(prefix / "share/licenses/PACKAGES.txt")) {
    return {
        {"tar", "-cf", "-", "-I", "gzip -1", "--no-unquote", "-C", prefix, "./bin/kerata", "./lib", "./share/licenses"},
        {},
        folder.archive()};
  }
  utsname system{};
  uname(&system);
  const fs::path archive = prefix / fmt::format("kerata-{}-linux-{}.tar.xz", version(), system.machine);
  const auto is_newer = [&](const fs::path& built) {
    return fs::last_write_time(built) > fs::last_write_time(archive);
  };
  if (!fs::exists(archive) || is_newer(library_folder() / "libkerata.so")) {
    reject("this Kerata is a build that runs only here, and {} is {}; run `make package`, or name an archive",
           archive.string(), fs::exists(archive) ? "older" : "missing");
  }
  return copying(archive, folder.archive());
}

// Whether unpacking `folder` would put something else than `source` at `place` within it, or a file on the way there.
bool takes_place(fs::path folder, const fs::path& place, const fs::path& source) {
  std::error_code ignored;
  for (const fs::path& name : place) {
    if (!fs::is_directory(folder, ignored)) return fs::exists(folder, ignored);
    folder /= name;
  }
  return fs::exists(folder, ignored) && !fs::equivalent(folder, source, ignored);
}

// `sources` has the path here for each name on the machine.
void check_overlaps(const std::map<fs::path, fs::path>& sources) {
  for (const auto& [name, source] : sources) {
    for (fs::path above = name; above != ".";) {
      above = above.has_parent_path() ? above.parent_path() : ".";
      const auto outer = sources.find(above);
      if (outer != sources.end() && takes_place(outer->second, name.lexically_relative(above), source)) {
        reject("{} and {} overlap: both would give the machine its {}; send one of them under another name",
               source.string(), outer->second.string(), name.string());
      }
    }
  }
}

Command packing_files(const Request& request, const JobFolder& folder) {
  Words words{"tar", "-cf", "-", "--dereference", "--hard-dereference", "--no-unquote"};
  const fs::path here = fs::current_path();
  std::map<fs::path, fs::path> sources;
  for (const fs::path& file : request.files) {
    std::error_code ignored;
    if (!fs::exists(file, ignored)) reject("cannot send {}: there is no such file or folder", file.string());
    fs::path source = (here / file).lexically_normal();
    if (!fs::equivalent(source, file, ignored)) source = fs::canonical(file);  // It has ".." after a link.
    if (!source.has_filename()) source = source.parent_path();
    fs::path name = source.lexically_relative(here);
    const bool is_outside = *name.begin() == "..";
    if (is_outside) name = source.filename();
    if (const fs::path& first = sources.emplace(name, source).first->second; first != source) {
      reject("{} and {} would both be {} on the machine", first.string(), source.string(), name.string());
    }
    words = words + Words{"-C", is_outside ? source.parent_path() : here, "./" + name.string()};
  }
  check_overlaps(sources);
  return {words, {}, folder.inputs()};
}

Command packing_setup(const Request& request, const JobFolder& folder) {
  if (request.setup.starts_with("gs://")) return {{"gcloud", "storage", "cat", request.setup}, {}, folder.setup()};
  require_file("the set-up script", request.setup);
  return copying(request.setup, folder.setup());
}

}  // namespace

fs::path own_prefix() { return library_folder().parent_path(); }

std::vector<Command> packing_commands(const Request& request, const JobFolder& folder) {
  std::vector<Command> commands;
  if (!request.setup.empty()) commands.push_back(packing_setup(request, folder));
  if (!request.files.empty()) commands.push_back(packing_files(request, folder));
  if (sends_kerata(request)) commands.push_back(packing_kerata(request, folder));
  return commands;
}

void pack_luggage(const Request& request, const JobFolder& folder, const GiveUp& give_up) {
  for (const Command& command : packing_commands(request, folder)) {
    const Finished done = run_program(command, give_up);
    if (done.code == Finished::kGivenUp) throw Error("cancelled before the job began");
    if (done.ok()) continue;
    if (command.words.front() == "gcloud") reject("{}", gcloud_trouble(done, "read " + request.setup).what());
    reject("cannot pack the job's files: {}", done.complaint());
  }
  if (!request.archive.empty() &&
      !run_program({{"tar", "--force-local", "--wildcards", "-tf", folder.archive(), "*/bin/kerata"}}).ok()) {
    reject("{} is not an archive of Kerata, such as `make package` writes", request.archive.string());
  }
}

}  // namespace kerata::jobs
