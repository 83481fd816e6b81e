#include "core/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>

#include "core/format.h"

namespace kerata {
namespace {

// A signal handler walks the list of these, so one is never freed, only used again.
struct Mapping {
  std::atomic<void*> start = nullptr;  // Null while it is free.
  std::atomic<std::size_t> size = 0;
  std::atomic<bool> faulted = false;
  Mapping* next = nullptr;

  int descriptor = -1;
  timespec modified{};
  std::string path;
};

std::atomic<Mapping*> first_mapping = nullptr;
std::mutex mappings_mutex;  // For all but the handler's reads.
int live_mappings = 0;
bool handles_bus_errors = false;
struct sigaction host_bus_action{};

Mapping* mapping_at(const void* address) {
  for (Mapping* mapping = first_mapping; mapping != nullptr; mapping = mapping->next) {
    const auto start = reinterpret_cast<std::uintptr_t>(mapping->start.load());
    if (start != 0 && reinterpret_cast<std::uintptr_t>(address) - start < mapping->size) return mapping;
  }
  return nullptr;
}

bool replace_with_zeros(Mapping& mapping) {
  const int saved_errno = errno;
  mapping.faulted = true;
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
  const bool replaced = mmap(mapping.start, mapping.size, PROT_READ, kFlags, -1, 0) != MAP_FAILED;
  errno = saved_errno;
  return replaced;
}

void on_bus_error(int number, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;  // Not sent by a process.
  Mapping* mapping = is_fault ? mapping_at(info->si_addr) : nullptr;
  if (mapping != nullptr && replace_with_zeros(*mapping)) return;
  // Any other gets what the program had chosen.
  if (host_bus_action.sa_handler == SIG_DFL || (host_bus_action.sa_handler == SIG_IGN && is_fault)) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  } else if (host_bus_action.sa_handler == SIG_IGN) {
    return;
  } else if ((host_bus_action.sa_flags & SA_SIGINFO) != 0) {
    host_bus_action.sa_sigaction(number, info, context);
  } else {
    host_bus_action.sa_handler(number);
  }
}

void start_handling_bus_errors() {
  if (handles_bus_errors) return;
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  handles_bus_errors = sigaction(SIGBUS, &action, &host_bus_action) == 0;
}

// A handler that the program has set since then stays. It may call this one, which must then never call it back.
void stop_handling_bus_errors() {
  struct sigaction current{};
  sigaction(SIGBUS, nullptr, &current);
  if (current.sa_sigaction == on_bus_error) {
    sigaction(SIGBUS, &host_bus_action, nullptr);
  } else if (current.sa_handler != SIG_DFL && current.sa_handler != host_bus_action.sa_handler) {
    return;
  }
  handles_bus_errors = false;
}

Mapping& free_mapping() {
  for (Mapping* mapping = first_mapping; mapping != nullptr; mapping = mapping->next) {
    if (mapping->start == nullptr) return *mapping;
  }
  first_mapping = new Mapping{.next = first_mapping};
  return *first_mapping;
}

void unmap(Mapping& mapping) {
  const std::scoped_lock lock(mappings_mutex);
  munmap(mapping.start.exchange(nullptr), mapping.size);
  close(mapping.descriptor);
  if (--live_mappings == 0) stop_handling_bus_errors();
}

}  // namespace

std::shared_ptr<const std::byte> map_file(const std::filesystem::path& path, std::uint64_t size) {
  std::unique_lock lock(mappings_mutex);
  Mapping& mapping = free_mapping();
  mapping.path = path.string();
  mapping.descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (mapping.descriptor < 0) return nullptr;
  struct stat status{};
  void* const memory = fstat(mapping.descriptor, &status) == 0
                           ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, mapping.descriptor, 0)
                           : MAP_FAILED;
  if (memory == MAP_FAILED) {
    close(mapping.descriptor);
    return nullptr;
  }
  mapping.modified = status.st_mtim;
  mapping.faulted = false;
  mapping.size = size;
  mapping.start = memory;
  ++live_mappings;
  start_handling_bus_errors();
  lock.unlock();
  return {static_cast<const std::byte*>(memory), [&mapping](const std::byte* /*start*/) { unmap(mapping); }};
}

void expect_file_unchanged(const void* address) {
  if (mapping_at(address) == nullptr) return;  // Nearly always, and with no lock.
  const std::scoped_lock lock(mappings_mutex);
  const Mapping* mapping = mapping_at(address);
  if (mapping == nullptr) return;
  struct stat status{};
  const bool is_there = fstat(mapping->descriptor, &status) == 0;
  const auto fail = [&](std::string_view what) {
    reject("{} {} while it was in use; it is read as it is needed, so write new data under another name", mapping->path,
           what);
  };
  if (is_there && static_cast<std::size_t>(status.st_size) < mapping->size) fail("was cut short");
  if (is_there &&
      (status.st_mtim.tv_sec != mapping->modified.tv_sec || status.st_mtim.tv_nsec != mapping->modified.tv_nsec)) {
    fail("was written to");
  }
  if (!is_there || mapping->faulted) fail("could not be read");
}

}  // namespace kerata
