// A link is the connection between two of keepup's programs. It carries whole messages, and streams opened with them.
// A stream is a descriptor at each end, so the code that uses one does not know how it travels.
#pragma once

#include <optional>

#include "base/fd.h"

namespace keepup::wire {

constexpr std::size_t max_frame_bytes = std::size_t{8} << 20U;

// One message as bytes, with the streams that came with it.
struct Frame {
  std::string bytes;
  std::vector<Fd> fds;
};

// Any thread may send; only one at a time may receive.
class Link {
 public:
  virtual ~Link() = default;

  // The caller still owns `fds`, of which there may be up to four. False when the other end is gone.
  virtual bool send(const std::string& bytes, const std::vector<int>& fds) = 0;
  // Nothing when the other end is gone. Throws on a frame over the limit.
  virtual std::optional<Frame> receive() = 0;
  // Ends the link for both sides and wakes a blocked receiver.
  virtual void hang_up() = 0;
  // For poll(): readable once a frame has begun to arrive, or the other end is gone.
  virtual int fd() const = 0;

  // The rest matters only where streams are copied, and so may lag behind the messages.

  // As `send`, for streams that belong to a command.
  virtual bool send_for(std::uint64_t /*command*/, const std::string& bytes, const std::vector<int>& fds) {
    return send(bytes, fds);
  }
  // In the guest, when a command has ended: sends what it has written, and then ends its streams.
  virtual void finish_streams(std::uint64_t /*command*/) {}
  // In the daemon: true once all of that has been passed on.
  virtual bool await_streams(std::uint64_t /*command*/, std::chrono::milliseconds /*patience*/) { return true; }
  // Why this end has given the link up; empty if it has not.
  virtual std::string failure() const { return {}; }
};

}  // namespace keepup::wire
