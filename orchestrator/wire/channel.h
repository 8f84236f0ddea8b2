// Sends and receives typed messages over a link, the connection between two of keepup's programs.
#pragma once

#include <memory>

#include "wire/link.h"

namespace keepup::wire {

template <class Message>
struct Received {
  Message message;
  std::vector<Fd> fds;

  Fd take_fd() { return fds.empty() ? Fd() : std::move(fds.front()); }
};

// One end of a link that sends `Out` and receives `In`. channel.cpp instantiates the four ends that there are.
template <class Out, class In>
class Channel {
 public:
  explicit Channel(std::unique_ptr<Link> link) : link_(std::move(link)) {}
  // Over a connected unix socket.
  explicit Channel(Fd socket);

  // False when the other end is gone.
  bool send(const Out& message, const std::vector<int>& fds = {});
  // Nothing when the other end is gone. Throws on a malformed message.
  std::optional<Received<In>> receive();
  void hang_up() const { link_->hang_up(); }
  int fd() const { return link_->fd(); }
  // For messages that are not of these types, such as another release's.
  Link& untyped() const { return *link_; }

 private:
  std::unique_ptr<Link> link_;
};

}  // namespace keepup::wire
