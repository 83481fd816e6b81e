#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace kerata::formats {

// The other end of a `Channel` is gone.
struct ChannelClosed : std::exception {};

// One end of a connection between two processes.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}

  void send(std::span<const std::byte> bytes) const;
  void receive(std::span<std::byte> bytes) const;
  void send_texts(const std::vector<std::string>& texts) const;
  std::vector<std::string> receive_texts() const;

 private:
  int socket_;
};

// A forked copy of this process, for calls of HDF5 on a file that may be damaged: the library may then crash, loop
// for ever or take all memory, and that ends only the copy. It takes no lock but HDF5's and the C and C++ runtimes'.
class Sandbox {
 public:
  // The copy runs `serve`, which answers requests until the channel is closed.
  explicit Sandbox(const std::function<void(const Channel&)>& serve);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox() { stop(); }

  Channel channel() const { return Channel(socket_); }

  // For the copy: from now on, it may use the processor time and the memory that handling so many bytes can need.
  static void allow(std::uint64_t bytes);
  // The same for the time alone.
  static void allow_time(std::uint64_t bytes);

 private:
  // The copy has so long to say that it is ready.
  void start(const std::function<void(const Channel&)>& serve, int milliseconds);
  void stop();

  int socket_ = -1;
  pid_t process_ = -1;
};

}  // namespace kerata::formats
