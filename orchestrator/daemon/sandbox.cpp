#include "daemon/sandbox.h"

#include "base/scope_exit.h"
#include "broker/programs.h"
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

}  // namespace

Configuration Launched::reloaded() const {
  Configuration now = load_configuration(invocation);
  if (now.trust.files == config.trust.files) now.trust = {};
  return now;
}

Sandbox::Sandbox(Launched launched, std::unique_ptr<Container> container, std::shared_ptr<Gate> gate,
                 Publisher::Listeners listeners)
    : launched_(std::move(launched)),
      container_(std::move(container)),
      own_gate_(std::move(gate)),
      policy_state_(state_of(launched_.config, true)),
      link_note_(std::in_place, launched_.plan.host.links, launched_.config.site, launched_.id),
      writes_(launched_.plan, launched_.config.site, launched_.engine_socket),
      tripwire_(launched_.plan, launched_.config.site, writes_.git()),
      network_(launched_.plan, launched_.config.site.environment, [this] { return refreshed(gate_of(0)); }),
      publisher_(std::move(listeners), container_->link(), network_) {
  const SandboxPlan& plan = launched_.plan;
  if (plan.profile.limits.cache > 0 && std::ranges::count(plan.mounts, MountRole::cache, &Mount::role) > 0) {
    cache_watch_ = std::make_unique<CacheWatch>(plan.host.cache_folder, plan.profile.limits.cache,
                                                [this](const std::string& why) { abandon(why); });
  }
  reader_ = std::thread([this] { read_guest(); });
}

Sandbox::~Sandbox() {
  close();
  settle();
}

std::uint64_t Sandbox::start(wire::Start start, const std::vector<Fd>& streams, const std::shared_ptr<Client>& client,
                             const std::shared_ptr<Gate>& gate) {
  if (!start.watch_programs) unwatched_programs_ = true;
  std::unique_lock lock(mutex_);
  const std::uint64_t command = start.command = ++commands_;
  running_[command] = {client, gate};
  if (!lost_.empty()) client->post([&](Happenings& now) { now.lost = lost_; });
  lock.unlock();
  if (!container_->link().send(std::move(start), numbers_of(streams))) abandon("the sandbox stopped taking commands");
  return command;
}

void Sandbox::signal(std::uint64_t command, int number, wire::Reach reach) {
  container_->link().send(wire::Signal{number, reach, command});
}

void Sandbox::discard(const std::vector<Fd>& pipes) {
  if (!pipes.empty()) container_->link().send(wire::Discard{}, numbers_of(pipes));
}

void Sandbox::forget(std::uint64_t command) {
  const std::lock_guard lock(mutex_);
  running_.erase(command);
  last_used_ = Clock::now();
}

void Sandbox::abandon(const std::string& why) {
  const std::lock_guard lock(mutex_);
  if (lost_.empty()) lost_ = why;
  container_->abandon();
  own_gate_->stop_holding();
  for (const auto& entry : running_) {
    entry.second.gate->stop_holding();
    entry.second.client->post([&](Happenings& now) { now.lost = lost_; });
  }
}

void Sandbox::abandon_unmasked(const std::string& path) {
  const bool replaced = best_effort::file_info(path).has_value();
  abandon(cat("the hidden file ", path,
              replaced ? " was replaced on the host, so its mask dropped and it may have been read"
                       : " can no longer be looked at, so keepup cannot tell whether its mask holds"));
  if (!first_warning(path)) return;
  own_gate_->note("unmasked",
                  Json::object({{"path", path},
                                {"reason", replaced ? "it was replaced on the host" : "it could not be looked at"}}));
}

bool Sandbox::first_warning(const std::string& subject) {
  const std::lock_guard lock(mutex_);
  return warned_.insert(subject).second;
}

Strings Sandbox::close() {
  Strings notes;
  std::call_once(closing_, [&] {
    own_gate_->stop_holding();
    publisher_.close();
    // The guest stays until the connections are done: their sockets live in its network namespace.
    if (launched_.name.empty()) network_.close();
    abandon("the sandbox was taken down");
    try {
      container_->end();
    } catch (const Error& error) {
      notes.push_back(cat("warning: processes in the sandbox may still be running: ", error.what()));
    }
    reader_.join();
    network_.close();
    held_calls_.wait_idle(std::chrono::seconds(5));
    writes_.git().remove_locks(std::nullopt);
    if (const std::string note = cache_watch_ ? cache_watch_->finish() : ""; !note.empty()) notes.push_back(note);
  });
  return notes;
}

void Sandbox::settle() {
  writes_.git().close();
  const std::lock_guard lock(mutex_);
  link_note_.reset();
}

std::string Sandbox::why_lost() const {
  const std::lock_guard lock(mutex_);
  return lost_;
}

Clock::duration Sandbox::idle_for() const {
  const std::lock_guard lock(mutex_);
  return running_.empty() ? Clock::now() - last_used_ : Clock::duration::zero();
}

std::shared_ptr<Gate> Sandbox::gate_of(std::uint64_t command) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = running_.find(command); found != running_.end()) return found->second.gate;
  return command == 0 && !running_.empty() ? running_.rbegin()->second.gate : own_gate_;
}

// What an earlier command left running is judged as the next `exec` would be.
std::shared_ptr<Gate> Sandbox::refreshed(std::shared_ptr<Gate> gate) {
  if (gate != own_gate_ || launched_.name.empty()) return gate;
  const std::lock_guard lock(policy_mutex_);
  std::string state;
  Policy policy;
  try {
    Configuration config = launched_.reloaded();
    const bool trusted = is_trusted(config, launched_.invocation, gate->database());
    config.profile = launched_.plan.profile;
    state = state_of(config, trusted);
    if (state != policy_state_) policy = config.policy(trusted);
  } catch (const Error& error) {
    state = error.what();
    const std::string reason = cat("the policy cannot be read: ", state);
    policy.rules = {{.kind = Kind::network, .reason = reason, .hosts = {HostPattern("*:*")}},
                    {.kind = Kind::file_write, .reason = reason, .pattern = "/**"},
                    {.kind = Kind::command, .reason = reason, .command = {.words = {"*"}}}};
  }
  if (std::exchange(policy_state_, state) != state) gate->adopt(std::move(policy));
  return gate;
}

template <class Change>
void Sandbox::post(std::uint64_t command, Change change) {
  const std::lock_guard lock(mutex_);
  if (const auto found = running_.find(command); found != running_.end()) found->second.client->post(change);
}

void Sandbox::hold(std::uint64_t request, std::size_t bytes, std::function<void()> work) {
  constexpr std::size_t most_held_bytes = std::size_t{16} << 20U;
  const auto counted_work = [this, bytes, work = std::move(work)] {
    const ScopeExit release([&] { held_bytes_ -= bytes; });
    work();
  };
  if ((held_bytes_ += bytes) <= most_held_bytes && held_calls_.start(counted_work)) return;
  held_bytes_ -= bytes;
  container_->link().send(wire::Verdict{request, false, EAGAIN});
}

void Sandbox::dispatch(wire::Received<wire::FromGuest> received) {
  wire::GuestLink& link = container_->link();
  std::visit(
      wire::Overloaded{
          [](const wire::Ready& /*again*/) { throw Error("it reported ready a second time"); },
          [&](const wire::Started& started) {
            post(started.command, [&](Happenings& now) {
              now.started = true;
              now.terminal = received.take_fd();
            });
          },
          [&](const wire::Exited& exited) { post(exited.command, [&](Happenings& now) { now.exited = exited; }); },
          [&](const wire::Suspended& suspended) {
            post(suspended.command, [](Happenings& now) { now.suspended = true; });
          },
          [&](const wire::ProgramAttempt& attempt) {
            hold(attempt.request, wire::encode(attempt).size() + attempt.argv.size() * sizeof(std::string),
                 [this, &link, attempt, gate = gate_of(attempt.command)] {
                   link.send(decide_program(attempt, *refreshed(gate)));
                 });
          },
          [&](const wire::WriteAttempt& attempt) {
            hold(attempt.request, wire::encode(attempt).size(),
                 [this, &link, attempt, gate = gate_of(attempt.command)] {
                   const WriteBroker::Result result = writes_.serve(attempt, *refreshed(gate));
                   link.send(result.verdict, result.file ? std::vector{result.file.get()} : std::vector<int>{});
                 });
          },
          [&](const wire::Connection& connection) { network_.on_connection(connection, received.take_fd()); },
          [&](const wire::Dialed& dialed) { publisher_.on_dialed(dialed, received.take_fd()); }},
      received.message);
}

void Sandbox::read_guest() {
  try {
    while (auto received = container_->link().receive()) dispatch(std::move(*received));
    abandon(link_closed);
  } catch (const std::exception& error) {
    abandon(cat("its first process broke the protocol: ", error.what()));
  }
}

}  // namespace keepup
