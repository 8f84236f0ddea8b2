// Holds what only a guest on another machine has: a link over a byte stream, and copies of the host's folders.
#pragma once

#include <optional>
#include <thread>

#include "sync/server.h"
#include "wire/guest_messages.h"
#include "wire/stream_link.h"

namespace keepup::guest {

class RemoteEnd {
 public:
  // `carrier` is a process that has to live for as long as the link does, or 0.
  RemoteEnd(Fd in, Fd out, pid_t carrier);

  wire::HostLink& link() { return link_; }
  pid_t carrier() const { return carrier_; }

  // Does what needs the guest's privileges.
  void prepare(const wire::Setup& setup);
  // Call it once those are gone and the filters are in place, since a thread has its own of both.
  void start(wire::Ready& ready);

  void before_command() { server_.value().close_cache(); }
  static void add_denial(const wire::Denial& denial);

 private:
  wire::StreamLink* stream_link_;
  wire::HostLink link_;
  pid_t carrier_;
  std::optional<sync::Server> server_;
  bool refuses_ip_sockets_ = false;
};

}  // namespace keepup::guest
