// Finds out when a service is ready: its ports accept, and then its `ready` command passes. It asks the service's own
// guest, one question at a time.
#pragma once

#include "daemon/project/line_reader.h"
#include "engine/engine.h"
#include "profile/profile.h"
#include "wire/guest_messages.h"

namespace keepup {

class ReadinessProbe {
 public:
  // `start` is how the service itself was started. `patience` may be zero, for no limit.
  ReadinessProbe(const Service& service, const Image& image, wire::Start start, wire::GuestLink& link,
                 Duration patience);

  bool has_checks() const { return has_checks_; }
  bool is_ready() const { return ports_.empty() && check_.argv.empty(); }
  int output_fd() const { return output_.fd(); }

  // Asks the next question if it is due, and gives the time until this should be called again. Throws, with the end of
  // a sentence about the service, once the time is up.
  Duration step();
  // `connection` is none if nothing listened.
  void on_dialed(const Fd& connection);
  // Throws if the command cannot be run at all.
  void on_exited(const wire::Exited& exited);

 private:
  void pause(Duration least);
  std::string what_is_missing();

  wire::GuestLink& link_;
  const Duration patience_;
  const Clock::time_point began_ = Clock::now();
  std::vector<std::uint16_t> ports_;  // those that have yet to accept
  bool one_port_is_enough_ = false;
  bool ports_are_a_guess_ = false;
  const Strings service_argv_;
  wire::Start check_;
  bool has_checks_ = false;
  bool is_asking_ = false;
  Clock::time_point next_ = began_;  // for the next question, or for giving up on this one
  std::string last_output_;
  bool is_output_stale_ = false;  // it is an earlier check's
  LineReader output_;
};

}  // namespace keepup
