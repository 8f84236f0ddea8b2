#include "daemon/project/readiness_probe.h"

#include <csignal>

#include "daemon/project/postgres_start.h"
#include "profile/commands.h"

namespace keepup {
namespace {

constexpr Duration longest_guess = std::chrono::seconds(10);
constexpr Duration longest_check = std::chrono::seconds(15);
constexpr std::size_t shown_check_output = 500;

}  // namespace

ReadinessProbe::ReadinessProbe(const Service& service, const Image& image, wire::Start start, wire::GuestLink& link,
                               Duration patience)
    : link_(link),
      patience_(patience),
      service_argv_(start.argv),
      check_(std::move(start)),
      output_([this](const std::string& lines) {
        if (std::exchange(is_output_stale_, false)) last_output_.clear();
        if (last_output_.size() < shown_check_output) last_output_ += lines;
      }) {
  const bool has_own_image = !service.image.empty();
  for (const PortPair& ports : service.ports) add_unique(ports_, ports.inside);
  // An image often exposes ports that it does not use, and with another command it may use none of them.
  if (ports_.empty() && has_own_image) {
    ports_ = image.ports;
    one_port_is_enough_ = true;
    ports_are_a_guess_ = !service.command.empty() || !service.entrypoint.empty();
  }
  check_.argv =
      service.ready.empty() && has_own_image ? health_command(image.health_check) : parse_command(service.ready);
  has_checks_ = !check_.argv.empty() || (!ports_.empty() && !ports_are_a_guess_);
}

Duration ReadinessProbe::step() {
  output_.read();
  const auto now = Clock::now();
  const auto waited = now - began_;
  if (ports_are_a_guess_ && !is_asking_ &&
      (waited > longest_guess || (patience_.count() > 0 && waited > patience_ / 2)))
    ports_.clear();
  if (is_ready()) return {};
  if (patience_.count() > 0 && waited > patience_) throw Error(what_is_missing());
  if (now < next_) return std::min(std::chrono::ceil<Duration>(next_ - now), Duration(100));
  next_ = now + longest_check;
  if (std::exchange(is_asking_, true)) {
    if (ports_.empty()) link_.send(wire::Signal{SIGKILL, wire::Reach::family, check_.command});
  } else if (!ports_.empty()) {
    link_.send(wire::Dial{0, ports_.back()});
  } else {
    ++check_.command;
    is_output_stale_ = true;
    link_.send(check_, numbers_of(output_.streams()));
  }
  return Duration(100);
}

// The longer a service has taken, the less a moment matters, and the more the questions would slow it down.
void ReadinessProbe::pause(Duration least) {
  is_asking_ = false;
  next_ = Clock::now() + std::clamp<Clock::duration>((Clock::now() - began_) / 50, least, Duration(500));
}

void ReadinessProbe::on_dialed(const Fd& connection) {
  if (ports_.empty()) return;
  pause(Duration(2));
  if (!connection || (may_be_postgres(service_argv_, ports_.back()) && is_postgres_starting(connection.get()))) {
    if (one_port_is_enough_) std::rotate(ports_.begin(), ports_.end() - 1, ports_.end());
    return;
  }
  one_port_is_enough_ ? ports_.clear() : ports_.pop_back();
  next_ = Clock::now();
}

void ReadinessProbe::on_exited(const wire::Exited& exited) {
  if (exited.command != check_.command || !ports_.empty() || is_ready()) return;
  pause(Duration(20));
  if (exited.failed_step != wire::StartStep::none)
    throw Error(cat("cannot be checked with ", check_.argv.front(), ": ", errno_text(exited.error)));
  if (exited.wait_status == 0) check_.argv.clear();
}

std::string ReadinessProbe::what_is_missing() {
  const std::string within = cat(" within ", format_duration(patience_));
  if (!ports_.empty()) return cat("did not listen on port ", ports_.back(), within);
  output_.finish();
  const std::string said = abridged(join(split(last_output_, '\n'), " "), shown_check_output);
  return cat("did not pass ", step_line({check_.argv}), within, said.empty() ? "" : cat(" (", said, ")"));
}

}  // namespace keepup
