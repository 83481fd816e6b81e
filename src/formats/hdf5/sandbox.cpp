#include "formats/hdf5/sandbox.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "core/format.h"
#include "formats/file_limits.h"
#include "formats/hdf5/library.h"

namespace kerata::formats {
namespace {

[[noreturn]] void fail_to_start(int cause) {
  throw Error("cannot start the process that reads HDF5 files: " + std::generic_category().message(cause));
}

// The program's handlers must not run in the copy, and what a terminal sends is for the program alone.
void detach_from_program() {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int fatal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF, SIGALRM}) {
    std::signal(fatal, SIG_DFL);
    sigdelset(&blocked, fatal);
  }
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // In a program that has closed its standard error, that number may be the file's or the socket's.
  if (fcntl(STDERR_FILENO, F_GETFD) == 0) dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
}

// A lock that another thread held at the fork stays held in the copy for ever. So the copy first takes those that it
// will need, HDF5's and the unwinder's, and dies if it cannot in this time.
void prove_locks_free(int milliseconds) {
  const itimerval patience{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_usec = milliseconds * 1000L}};
  setitimer(ITIMER_REAL, &patience, nullptr);
  try {
    H5Pclose(H5Pcreate(H5P_FILE_ACCESS));
    throw ChannelClosed();
  } catch (const ChannelClosed&) {
    alarm(0);
  }
}

[[noreturn]] void live_as_copy(const std::function<void(const Channel&)>& serve, const Channel& channel,
                               int milliseconds) {
  try {
    detach_from_program();
    prove_locks_free(milliseconds);
    channel.send_texts({});
    serve(channel);
  } catch (...) {
    std::_Exit(1);
  }
  std::_Exit(0);
}

// 0 if it is not known.
std::uint64_t address_space_in_use() {
  std::array<char, 32> pages{};
  const int descriptor = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  const bool known = read(descriptor, pages.data(), pages.size() - 1) > 0;
  close(descriptor);
  return known ? std::strtoull(pages.data(), nullptr, 10) * getpagesize() : 0;
}

}  // namespace

void Channel::send(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) throw ChannelClosed();
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void Channel::receive(std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = recv(socket_, bytes.data(), bytes.size(), MSG_WAITALL);
    if (count == 0 || (count < 0 && errno != EINTR)) throw ChannelClosed();
    if (count > 0) bytes = bytes.subspan(count);
  }
}

// Their length together, then each with a NUL after it. No name or text in an HDF5 file holds one.
void Channel::send_texts(const std::vector<std::string>& texts) const {
  std::string joined;
  for (const std::string& text : texts) joined.append(text, 0, text.find('\0')).push_back('\0');
  const std::uint64_t size = joined.size();
  send(std::as_bytes(std::span(&size, 1)));
  send(std::as_bytes(std::span(joined)));
}

std::vector<std::string> Channel::receive_texts() const {
  std::uint64_t size = 0;
  receive(std::as_writable_bytes(std::span(&size, 1)));
  std::string joined(size, '\0');
  receive(std::as_writable_bytes(std::span(joined)));
  std::vector<std::string> texts;
  for (std::size_t start = 0; start < size; start += texts.back().size() + 1) texts.emplace_back(&joined[start]);
  return texts;
}

Sandbox::Sandbox(const std::function<void(const Channel&)>& serve) {
  for (int milliseconds = 10; milliseconds < 250; ++milliseconds) {
    start(serve, milliseconds);
    try {
      channel().receive_texts();
      return;
    } catch (const ChannelClosed&) {
      stop();
    }
  }
  fail_to_start(EDEADLK);
}

void Sandbox::start(const std::function<void(const Channel&)>& serve, int milliseconds) {
  const Hdf5Turn turn;  // No other thread of Kerata's is then in HDF5, or forks while it could inherit the copy's end.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start(errno);
  process_ = fork();
  const int cause = errno;
  if (process_ == 0) {
    close(ends[0]);
    live_as_copy(serve, Channel(ends[1]), milliseconds);
  }
  close(ends[1]);
  socket_ = ends[0];
  if (process_ > 0) return;
  close(socket_);
  fail_to_start(cause);
}

// The copy ends when its channel does, or else at the end of its allowance.
void Sandbox::stop() {
  shutdown(socket_, SHUT_RDWR);
  close(socket_);
  TEMP_FAILURE_RETRY(waitpid(process_, nullptr, 0));
}

void Sandbox::allow(std::uint64_t bytes) {
  allow_time(bytes);
  rlimit memory{};
  if (const std::uint64_t used = address_space_in_use(); used != 0 && getrlimit(RLIMIT_AS, &memory) == 0) {
    memory.rlim_cur = std::min<rlim_t>(memory.rlim_max, used + max_hdf5_memory(bytes));
    setrlimit(RLIMIT_AS, &memory);
  }
}

// Processor time, so that neither a slow disk nor a busy machine makes a good file look damaged.
void Sandbox::allow_time(std::uint64_t bytes) {
  const itimerval timer{.it_interval = {}, .it_value = {.tv_sec = max_hdf5_seconds(bytes), .tv_usec = 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace kerata::formats
