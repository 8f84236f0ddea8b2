#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"

namespace keepup::wire {

constexpr std::size_t max_frame_bytes = std::size_t{8} << 20U;

struct Frame {
  std::string bytes;
  std::vector<Fd> fds;
};

// Frames, each with up to four descriptors, over a unix socket. Any thread may send; one at a time may receive.
class FrameSocket {
 public:
  explicit FrameSocket(Fd socket) : socket_(std::move(socket)) {}

  // False when the other end is gone.
  bool send_frame(const std::string& bytes, const std::vector<int>& fds);
  // Nothing when the other end is gone. Throws on a frame over the limit.
  std::optional<Frame> receive_frame();
  // Ends the link for both sides and wakes a blocked receiver.
  void hang_up() const;
  int fd() const { return socket_.get(); }

 private:
  bool receive_exactly(char* into, std::size_t length, std::vector<Fd>& fds) const;

  Fd socket_;
  std::mutex sending_;
};

template <class Message>
struct Received {
  Message message;
  std::vector<Fd> fds;

  Fd take_fd() { return fds.empty() ? Fd() : std::move(fds.front()); }
};

// One end of a link that sends `Out` and receives `In`. channel.cpp instantiates the four ends there are.
template <class Out, class In>
class Channel : public FrameSocket {
 public:
  using FrameSocket::FrameSocket;
  bool send(const Out& message, const std::vector<int>& fds = {});
  std::optional<Received<In>> receive();
};

// Combines lambdas into a visitor of messages.
template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

}  // namespace keepup::wire
