#include "daemon/sandbox.h"

#include "base/scope_exit.h"
#include "broker/programs.h"
#include "wire/codec.h"

namespace keepup {

Sandbox::Sandbox(Launched launched, std::unique_ptr<Container> container, std::shared_ptr<Gate> gate,
                 Publisher::Listeners listeners)
    : launched_(std::move(launched)),
      container_(std::move(container)),
      own_gate_(std::move(gate)),
      writes_(launched_.plan, launched_.config.site, launched_.engine_socket),
      network_(launched_.plan, launched_.config.site.environment, [this] { return gate_of(0); }),
      publisher_(std::move(listeners), container_->link(), network_),
      reader_([this] { read_guest(); }) {}

Sandbox::~Sandbox() { close(); }

std::uint64_t Sandbox::start(wire::Start start, const std::vector<Fd>& streams, const std::shared_ptr<Client>& client,
                             const std::shared_ptr<Gate>& gate) {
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
  container_->link().hang_up();
  own_gate_->stop_holding();
  for (const auto& entry : running_) {
    entry.second.gate->stop_holding();
    entry.second.client->post([&](Happenings& now) { now.lost = lost_; });
  }
}

void Sandbox::abandon_unmasked(const std::string& path) {
  abandon(cat("the hidden file ", path, " was replaced on the host, so its mask dropped and it may have been read"));
  if (first_warning(path))
    own_gate_->note("unmasked", Json::object({{"path", path}, {"reason", "it was replaced on the host"}}));
}

bool Sandbox::first_warning(const std::string& subject) {
  const std::lock_guard lock(mutex_);
  return warned_.insert(subject).second;
}

void Sandbox::close() {
  std::call_once(closing_, [&] {
    own_gate_->stop_holding();
    publisher_.close();
    // The guest stays until the connections are done: their sockets live in its network namespace.
    if (launched_.name.empty()) network_.close();
    abandon("the sandbox was taken down");
    reader_.join();
    network_.close();
    held_calls_.wait_idle(std::chrono::seconds(5));
    writes_.git().remove_locks(std::nullopt);
  });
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
          [&](const wire::ProgramAttempt& attempt) {
            hold(attempt.request, wire::encode(attempt).size() + attempt.argv.size() * sizeof(std::string),
                 [&link, attempt, gate = gate_of(attempt.command)] { link.send(decide_program(attempt, *gate)); });
          },
          [&](const wire::WriteAttempt& attempt) {
            hold(attempt.request, wire::encode(attempt).size(),
                 [this, &link, attempt, gate = gate_of(attempt.command)] {
                   const WriteBroker::Result result = writes_.serve(attempt, *gate);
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
