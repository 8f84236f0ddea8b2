#include "daemon/sandbox_session.h"

#include "base/overloaded.h"
#include "base/scope_exit.h"
#include "daemon/remote/remote_workspace.h"
#include "gate/exec_gate.h"
#include "gate/launch.h"
#include "wire/codec.h"

namespace keepup {
namespace {

// Equal for two configurations only if they give the same rules.
std::string state_of(const Configuration& config, bool trusted) {
  std::string state = trusted ? "trusted" : "";
  for (const PolicyFile& file : config.policy_files) state += cat('\n', file.source.path, ' ', file.source.digest);
  return state;
}

// A gate can outlast the sandbox.
DenialFile::Write denial_writer(const std::shared_ptr<RunningSandbox>& container) {
  if (!container->files()) return DenialFile::writer_to(container->shared_folder().child(wire::denials_name));
  return [weak = std::weak_ptr(container)](const std::string& line, bool starts_again) {
    if (const auto alive = weak.lock()) alive->link().send(wire::Denial{line, starts_again});
  };
}

}  // namespace

SandboxSession::SandboxSession(SandboxSpec spec, std::unique_ptr<RunningSandbox> container, std::shared_ptr<Gate> gate,
                               Publisher::Listeners listeners, Database& database, HistorySetup history, KeptLease kept)
    : spec_(std::move(spec)),
      kept_(std::move(kept)),
      container_(std::move(container)),
      own_gate_(std::move(gate)),
      denials_(std::make_shared<DenialFile>(denial_writer(container_), setting_of(spec_.plan))),
      database_(database),
      policy_state_(state_of(spec_.config, true)),
      write_reports_([this](const wire::ReportWrites& request) { return container_->link().send(request); }),
      workspace_(make_workspace(std::move(history))),
      writes_(spec_.plan, spec_.config.caller, spec_.engine_socket, *workspace_),
      network_(spec_.plan, spec_.config.caller, spec_.logins, container_->shared_folder(),
               [this] { return refreshed(gate_of(0)); }),
      publisher_(std::move(listeners), container_->link(), network_) {
  own_gate_->copy_denials_to(denials_);
  watch_sizes();
  reader_ = std::thread([this] { read_guest(); });
}

std::unique_ptr<Workspace> SandboxSession::make_workspace(HistorySetup history) {
  const SandboxPlan& plan = spec_.plan;
  if (!plan.is_remote())
    return local_workspace(plan, spec_.config.caller, spec_.id, std::move(history), write_reports_);
  auto remote = std::make_unique<RemoteWorkspace>(
      RemoteWorkspace::Sandbox{plan, spec_.config.caller, spec_.id, container_->files(),
                               container_->shared_folder().parent().child("spool"), write_reports_, *own_gate_,
                               [this](const std::string& why) { abandon(why); }},
      std::move(history));
  remote_ = remote.get();
  return remote;
}

void SandboxSession::watch_sizes() {
  const SandboxPlan& plan = spec_.plan;
  const auto watch = [&](const char* when_emptied, const std::string& folder, const char* name) {
    if (plan.profile.limits.cache > 0)
      size_watches_.try_emplace(when_emptied, folder, name, plan.profile.limits.cache,
                                [this](const std::string& why) { abandon(why); });
  };
  if (!plan.cache.empty()) watch("the cache in ~/.cache was emptied", plan.host.cache_folder, "the project's cache");
  if (!spec_.config.kept_folder.empty())
    watch("the private directories were emptied", plan.host.kept_folder, "what the project keeps privately");
}

void SandboxSession::start_services(std::shared_ptr<const Backend> backend, Owner owner, Progress progress) {
  if (spec_.plan.profile.services.empty()) return;
  auto services =
      std::make_unique<Services>(ServiceSurroundings{spec_.plan, spec_.config.caller, *container_, std::move(backend),
                                                     std::move(owner), std::move(progress), own_gate_, spec_.name},
                                 [this](const std::string& why) { abandon(why); });
  std::unique_lock lock(mutex_);
  services_ = std::move(services);
  if (!lost_.empty()) services_->stop();
  lock.unlock();
  services_->await_ready();
}

SandboxSession::~SandboxSession() {
  close();
  // Their threads may still call `abandon`.
  std::unique_lock lock(mutex_);
  std::unique_ptr<Services> services = std::move(services_);
  lock.unlock();
  services.reset();
  workspace_->close();
}

void SandboxSession::start(wire::Start start, const std::vector<Fd>& streams, const std::shared_ptr<Client>& client,
                           const std::shared_ptr<Gate>& gate) {
  if (!start.watch_programs) unwatched_programs_ = true;
  gate->copy_denials_to(denials_);
  std::unique_lock lock(mutex_);
  running_[start.command] = {client, gate};
  if (!lost_.empty()) client->post([&](CommandState& now) { now.lost = lost_; });
  lock.unlock();
  if (!container_->link().send(std::move(start), numbers_of(streams))) abandon("the sandbox stopped taking commands");
}

void SandboxSession::signal(std::uint64_t command, wire::Signal signal) {
  signal.command = command;
  container_->link().send(signal);
}

void SandboxSession::discard(const std::vector<Fd>& pipes) {
  if (!pipes.empty() && remote_ == nullptr) container_->link().send(wire::Discard{}, numbers_of(pipes));
}

void SandboxSession::forget(std::uint64_t command) {
  const std::lock_guard lock(mutex_);
  running_.erase(command);
  last_used_ = Clock::now();
}

void SandboxSession::abandon(const std::string& why) {
  const std::lock_guard lock(mutex_);
  if (lost_.empty()) lost_ = why;
  container_->abandon();
  if (services_) services_->stop();
  write_reports_.hang_up();
  own_gate_->waiter().stop_holding();
  for (const auto& entry : running_) {
    entry.second.gate->waiter().stop_holding();
    entry.second.client->post([&](CommandState& now) { now.lost = lost_; });
  }
}

void SandboxSession::take_down(const std::string& why) {
  if (remote_ == nullptr && write_reports_.catch_up()) write_reports_.seal();
  if (remote_ != nullptr && !spec_.name.empty() && why_lost().empty()) {
    std::unique_lock lock(mutex_);
    own_gate_->waiter().stop_holding();
    for (const auto& entry : running_) entry.second.gate->waiter().stop_holding();
    lock.unlock();
    remote_->bring_back_the_rest();
  }
  abandon(why);
}

bool SandboxSession::check_masks() {
  if (remote_ != nullptr) return true;
  for (const auto& [folder, file] : mount_points_) {
    if (best_effort::file_info(folder).value_or(FileInfo{}).same_file(file)) continue;
    abandon(cat(folder, " was removed on the host, and with it the private directory that was mounted there"));
    return false;
  }
  const HostPath path = dropped_mask(spec_.plan.fence);
  if (path.empty()) return true;
  const bool replaced = best_effort::file_info(path).has_value();
  abandon(cat("the hidden file ", path,
              replaced ? " was replaced on the host, so its mask dropped and it may have been read"
                       : " can no longer be looked at, so keepup cannot tell whether its mask holds"));
  if (warnings_.is_first(path))
    own_gate_->log().note(UnmaskedEvent{path, replaced ? "it was replaced on the host" : "it could not be looked at"});
  return false;
}

Strings SandboxSession::close() {
  Strings notes;
  std::call_once(closing_, [&] {
    own_gate_->waiter().stop_holding();
    publisher_.close();
    // The guest stays until the connections are done: their sockets live in its network namespace.
    if (spec_.name.empty()) network_.close();
    abandon("the sandbox was taken down");
    try {
      container_->end();
      is_settled_ = true;
    } catch (const Error& error) {
      notes.push_back(cat("warning: processes in the sandbox may still be running: ", error.what()));
    }
    reader_.join();
    network_.close();
    held_calls_.wait_idle(std::chrono::seconds(5));
    writes_.remove_git_locks(std::nullopt);
    for (auto& [when_emptied, watch] : size_watches_) {
      const std::string why = watch.finish();
      if (why.empty()) continue;
      notes.push_back(cat(when_emptied, ": ", why));
      is_settled_ = false;
    }
    kept_.release(is_settled_);
    if (services_) append_all(notes, services_->take_last_lines());
  });
  return notes;
}

std::string SandboxSession::why_lost() const {
  const std::lock_guard lock(mutex_);
  return lost_;
}

std::string SandboxSession::await_why_lost() const {
  const std::lock_guard lock(finding_cause_);
  return why_lost();
}

Clock::duration SandboxSession::idle_for() const {
  const std::lock_guard lock(mutex_);
  return running_.empty() ? Clock::now() - last_used_ : Clock::duration::zero();
}

std::shared_ptr<Gate> SandboxSession::gate_of(std::uint64_t command) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = running_.find(command); found != running_.end()) return found->second.gate;
  return command == 0 && !running_.empty() ? running_.rbegin()->second.gate : own_gate_;
}

// What an earlier command left running meets the same policy as the next `exec` would.
std::shared_ptr<Gate> SandboxSession::refreshed(std::shared_ptr<Gate> gate) {
  if (gate != own_gate_ || spec_.name.empty()) return gate;
  const std::lock_guard lock(policy_mutex_);
  std::string state;
  Policy policy;
  try {
    Configuration config = spec_.reloaded();
    const bool trusted = is_trusted(config, spec_.invocation, database_);
    config.profile = spec_.plan.profile;
    state = state_of(config, trusted);
    if (state != policy_state_) policy = config.policy(trusted);
  } catch (const Error& error) {
    state = error.what();
    const std::string reason = cat("the policy cannot be read: ", state);
    policy.rules = {{.kind = CrossingKind::network, .reason = reason, .hosts = {HostPattern("*:*")}},
                    {.kind = CrossingKind::file_write, .reason = reason, .pattern = "/**"},
                    {.kind = CrossingKind::command, .reason = reason, .command = {.words = {"*"}}},
                    {.kind = CrossingKind::request, .reason = reason}};
  }
  if (std::exchange(policy_state_, state) != state) gate->adopt(std::move(policy));
  return gate;
}

template <class Change>
void SandboxSession::post(std::uint64_t command, Change change) {
  const std::lock_guard lock(mutex_);
  if (const auto found = running_.find(command); found != running_.end()) found->second.client->post(change);
}

void SandboxSession::hold(std::uint64_t request, std::size_t bytes, std::function<void()> work) {
  constexpr std::size_t most_held_bytes = std::size_t{16} << 20U;
  const auto counted_work = [this, bytes, work = std::move(work)] {
    const ScopeExit release([&] { held_bytes_ -= bytes; });
    work();
  };
  if ((held_bytes_ += bytes) <= most_held_bytes && held_calls_.start(counted_work)) return;
  held_bytes_ -= bytes;
  container_->link().send(wire::CallResult{request, false, EAGAIN});
}

void SandboxSession::dispatch(wire::Received<wire::FromGuest> received) {
  wire::GuestLink& link = container_->link();
  std::visit(
      Overloaded{[](const wire::Ready& /*again*/) { throw Error("it reported ready a second time"); },
                 [&](const wire::Started& started) {
                   post(started.command, [&](CommandState& now) {
                     now.started = true;
                     now.terminal = received.take_fd();
                   });
                 },
                 [&](const wire::Written& written) { write_reports_.add(written); },
                 [&](wire::StillRunning& running) { write_reports_.add(std::move(running)); },
                 [&](const wire::Exited& exited) {
                   if (spec_.name.empty()) write_reports_.seal();
                   post(exited.command, [&](CommandState& now) { now.exited = exited; });
                 },
                 [&](const wire::Suspended& suspended) {
                   post(suspended.command, [](CommandState& now) { now.suspended = true; });
                 },
                 [&](const wire::ProgramAttempt& attempt) {
                   hold(attempt.request, wire::encode(attempt).size() + attempt.argv.size() * sizeof(std::string),
                        [this, &link, attempt, gate = gate_of(attempt.command)] {
                          link.send(decide_program(attempt, *refreshed(gate)));
                        });
                 },
                 [&](wire::WriteAttempt& attempt) {
                   attempt.path = spec_.plan.own_path(attempt.path);
                   if (attempt.op != wire::WriteOp::symlink) attempt.source = spec_.plan.own_path(attempt.source);
                   hold(attempt.request, wire::encode(attempt).size(),
                        [this, &link, attempt, gate = gate_of(attempt.command)] {
                          const WriteBroker::Result result = writes_.serve(attempt, *refreshed(gate));
                          link.send(result.reply, result.file ? std::vector{result.file.get()} : std::vector<int>{});
                        });
                 },
                 [&](const wire::Connection& connection) { on_connection(connection, received.take_fd()); },
                 [&](const wire::AgentConnection& /*connection*/) { network_.on_agent_connection(received.take_fd()); },
                 [&](const wire::Dialed& dialed) { publisher_.on_dialed(dialed, received.take_fd()); }},
      received.message);
}

void SandboxSession::on_connection(const wire::Connection& connection, Fd socket) {
  const auto forwarded = spec_.plan.forwarded_ports.find(connection.port);
  if (connection.host.empty() && forwarded != spec_.plan.forwarded_ports.end())
    return publisher_.forward(std::move(socket), forwarded->second);
  network_.on_connection(connection, std::move(socket));
}

void SandboxSession::read_guest() {
  try {
    while (auto received = container_->link().receive()) dispatch(std::move(*received));
    const std::lock_guard lock(finding_cause_);
    const std::string cause = why_lost().empty() ? container_->cause_of_end() : "";
    abandon(cause.empty() ? link_closed : cause);
  } catch (const std::exception& error) {
    abandon(cat("its first process broke the protocol: ", error.what()));
  }
}

}  // namespace keepup
