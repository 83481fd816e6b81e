#include "core/cgroup.h"

#include <fstream>
#include <string>

namespace kerata {

std::vector<std::filesystem::path> cgroup_folders(std::string_view controller, const std::filesystem::path& root) {
  std::vector<std::filesystem::path> folders;
  std::ifstream memberships(root / "proc/self/cgroup");
  // Each line is "id:controllers:path". Version 2 lists no controllers.
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    const bool listed = ("," + controllers + ",").find("," + std::string(controller) + ",") != std::string::npos;
    if (!controllers.empty() && !listed) continue;
    std::filesystem::path folder = root / "sys/fs/cgroup" / controllers;
    folders.push_back(folder);
    for (const auto& part : std::filesystem::path(path).relative_path()) folders.push_back(folder /= part);
  }
  return folders;
}

}  // namespace kerata
