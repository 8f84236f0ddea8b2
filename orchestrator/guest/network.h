// Catches the connections that would leave the sandbox, and reports each to the daemon with its host name.
#pragma once

#include "guest/resolver.h"
#include "wire/guest_messages.h"

namespace keepup::guest {

class Network {
 public:
  // Needs the capabilities that the guest holds only while it sets up.
  Network(wire::HostLink& link, const wire::Setup& setup);

  // Call it once the guest has become the user, whose socket this has to be.
  void listen_as_agent();

  std::vector<int> sockets() const;
  void on_readable(int socket);
  // Reports every attempt made so far, so that none arrives after the exit of the command that made it.
  void flush();

 private:
  void answer_query();
  void hand_over();
  void report_refused();

  wire::HostLink& link_;
  Resolver resolver_;
  Fd dns_;
  Fd redirected_;
  Fd refused_;
  Fd netfilter_;
  Fd agent_;
  std::vector<Fd> served_;
};

}  // namespace keepup::guest
