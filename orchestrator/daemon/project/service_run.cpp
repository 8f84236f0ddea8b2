#include "daemon/project/service_run.h"

#include <poll.h>
#include <sys/wait.h>

#include "base/scope_exit.h"
#include "daemon/project/readiness_probe.h"
#include "digest/state_names.h"
#include "gate/exec_gate.h"
#include "plan/service_plan.h"
#include "profile/commands.h"

namespace keepup {
namespace {

constexpr std::uint64_t service_command = 1;

// As with Docker, another entrypoint does away with the image's own command.
Strings image_command(const Service& service, const Image& image) {
  Strings words = service.entrypoint.empty() ? image.entrypoint : parse_arguments(service.entrypoint);
  const bool keeps_own = service.command.empty() && service.entrypoint.empty();
  append_all(words, keeps_own ? image.command : parse_arguments(service.command));
  if (words.empty()) throw Error(cat("has no command, and nor has its image ", service.image), "give it a 'command'");
  return words;
}

// A run's own timeout bounds the wait for its services too.
Duration start_patience(const Service& service, const Limits& limits) {
  const bool is_shorter =
      limits.timeout.count() > 0 && (service.timeout.count() == 0 || limits.timeout < service.timeout);
  return is_shorter ? limits.timeout : service.timeout;
}

}  // namespace

ServiceRun::ServiceRun(const ServiceSurroundings& around, const std::string& name)
    : around_(around), name_(name), service_(around.plan.profile.services.at(name)) {}

void ServiceRun::prepare() {
  try {
    plan_ = plan_service(around_.plan, name_, around_.caller, around_.served.network_handle());
    log_.emplace(service_logs_folder(around_.caller.folders, plan_.workspace), around_.sandbox_name, name_);
    sidecar_ = around_.served.sidecar(around_.plan.profile, name_);
    if (sidecar_) return around_.gate->log().append(event());
    const Progress progress{around_.progress.report, [this] { return !is_stopped(); }};
    auto container = std::make_unique<RunningSandbox>(
        *around_.backend, plan_,
        service_.image.empty() ? around_.served.image()
                               : around_.backend->obtain_image(plan_, around_.caller, progress),
        around_.owner, progress);
    if (!container->shares_network_with(around_.served))
      throw Error("its container is not in the sandbox's network", "use the default runtime");
    {
      const std::lock_guard lock(mutex_);
      container_ = std::move(container);
    }
    container_->require_limits(plan_.profile);
  } catch (const Error& error) {
    throw error.at("could not be started");
  }
  ServiceEvent started = event();
  started.command = around_.gate->log().redact.line(start_message().argv).substr(0, 8192);
  around_.gate->log().append(started);
}

ServiceEvent ServiceRun::event() const {
  ServiceEvent made{.service = name_, .sandbox = {name_of(plan_.profile.backend), plan_.describe_image()}};
  made.sandbox.image = around_.gate->log().redact(made.sandbox.image);
  made.sandbox.limits = plan_.profile.limits;
  for (const PortPair& ports : service_.ports) made.ports.push_back(ports.text());
  if (container_) made.sandbox.ids = {container_->id(), container_->image().id, container_->location()};
  if (sidecar_) made.sandbox.ids = {sidecar_->container_id, sidecar_->image_id, around_.served.location()};
  return made;
}

void ServiceRun::log_failure(const std::string& reason) const {
  ServiceEvent failed = event();
  failed.failure = reason;
  around_.gate->log().note(failed);
}

wire::Start ServiceRun::start_message() const {
  const Image& image = container_->image();
  wire::Start start{.command = service_command};
  if (service_.image.empty()) {
    start.argv = parse_command(service_.command);
    start.folder = plan_.home.str();
    start.watch_programs = around_.gate->policy().restricts_programs();
  } else {
    start.argv = image_command(service_, image);
    start.folder = absolute_path(service_.folder.empty() ? image.folder : service_.folder, "/");
  }
  start.environment = to_entries(container_->variables_for(plan_.variables, start.folder));
  return start;
}

std::string ServiceRun::describe_end(const wire::Exited& exited, const wire::Start& start) const {
  if (exited.failed_step == wire::StartStep::folder)
    return cat("could not start in ", start.folder, ": ", errno_text(exited.error));
  if (exited.failed_step != wire::StartStep::none)
    return cat("could not run ", start.argv.front(), ": ", errno_text(exited.error));
  if (exited.out_of_memory) return cat("ran out of memory at the limit of ", format_size(plan_.profile.limits.memory));
  if (WIFSIGNALED(exited.wait_status)) return cat("was killed by signal ", WTERMSIG(exited.wait_status));
  return cat("exited with status ", WEXITSTATUS(exited.wait_status),
             exited.wait_status == 0 ? " (a service has to stay in the foreground)" : "");
}

void ServiceRun::follow(const std::function<void()>& on_ready) {
  constexpr std::size_t recent_bytes = 8192;
  LineReader output([&](const std::string& lines) {
    const std::string clean = around_.gate->log().redact(lines);
    log_->append(clean);
    keep_end(recent_ += clean, recent_bytes);
  });
  const ScopeExit read_the_rest([&] { output.finish(); });
  if (sidecar_) return follow_sidecar(output, on_ready);
  wire::GuestLink& link = container_->link();
  const wire::Start start = start_message();
  const Duration patience = start_patience(service_, plan_.profile.limits);
  const auto deadline = Clock::now() + patience;
  ReadinessProbe probe(service_, container_->image(), start, link, patience);
  if (!is_stopped()) link.send(start, numbers_of(output.streams()));

  for (bool is_ready = false; !is_stopped();) {
    Duration pause(is_ready ? -1 : 100);
    if (!is_ready && !service_.runs_once) pause = probe.step();
    if (!is_ready && !service_.runs_once && (is_ready = probe.is_ready())) on_ready();
    if (service_.runs_once && patience.count() > 0 && Clock::now() > deadline)
      throw Error(cat("did not finish within ", format_duration(patience)));
    std::array<pollfd, 4> waiting{{{link.fd(), POLLIN, 0},
                                   {output.fd(), POLLIN, 0},
                                   {stopped_.fd(), POLLIN, 0},
                                   {is_ready ? -1 : probe.output_fd(), POLLIN, 0}}};
    poll(waiting.data(), waiting.size(), static_cast<int>(pause.count()));
    if (waiting[1].revents != 0) output.read();
    if (waiting[0].revents == 0) continue;
    auto received = link.receive();
    if (!received && is_stopped()) return;
    if (!received) throw Error("ended, as its container was stopped or ran out of memory");
    const wire::FromGuest& message = received->message;
    if (std::holds_alternative<wire::Dialed>(message)) probe.on_dialed(received->take_fd());
    if (const auto* attempt = std::get_if<wire::ProgramAttempt>(&message))
      link.send(decide_program(*attempt, *around_.gate));
    if (const auto* attempt = std::get_if<wire::WriteAttempt>(&message))
      link.send(wire::CallResult{attempt->request, true});
    const auto* exited = std::get_if<wire::Exited>(&message);
    if (exited == nullptr) continue;
    // Over a stream, its last output may still be on its way.
    for (int tries = 50; tries > 0 && !link.untyped().await_streams(exited->command, Duration(20)); --tries)
      output.read();
    if (exited->command != service_command) {
      probe.on_exited(*exited);
      continue;
    }
    const bool has_succeeded = exited->wait_status == 0 && exited->failed_step == wire::StartStep::none;
    if (!has_succeeded || (probe.has_checks() && !service_.runs_once)) throw Error(describe_end(*exited, start));
    return on_ready();
  }
}

// The back end has already waited for it.
void ServiceRun::follow_sidecar(LineReader& output, const std::function<void()>& on_ready) {
  on_ready();
  const std::string end =
      sidecar_.value().follow([&](std::string_view text) { output.add(text); }, [this] { return !is_stopped(); });
  if (!end.empty() && !service_.runs_once) throw Error(end);
}

Strings ServiceRun::last_lines() const {
  constexpr std::ptrdiff_t most = 20;
  Strings lines = split(recent_, '\n');
  lines.erase(lines.begin(), lines.end() - std::min(most, std::ssize(lines)));
  for (std::string& line : lines) line = cat("  ", name_, " | ", abridged(replace_all(line, "\t", "    "), 1000));
  return lines;
}

void ServiceRun::stop() {
  stopped_.set();
  const std::lock_guard lock(mutex_);
  if (container_) container_->abandon();
}

void ServiceRun::remove() {
  std::unique_lock lock(mutex_);
  const std::unique_ptr<RunningSandbox> last = std::move(container_);
  lock.unlock();
  if (last) last->abandon();
}

}  // namespace keepup
