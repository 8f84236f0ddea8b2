#include "daemon/daemon.h"

#include "base/path.h"
#include "daemon/findings.h"
#include "gate/advice.h"

namespace keepup {

Daemon::~Daemon() {
  background_.wait_idle(std::chrono::minutes(2));
  databases_.clear();
  folder_.reset();
  for (const auto& client : stoppers_) client->link().send(wire::Finished{});
}

Database& Daemon::database() {
  const std::lock_guard lock(mutex_);
  const std::string path = child_of(state_folder_, "keepup.db");
  // Writing on to a file that has been deleted would log into the void.
  if (databases_.empty() || !best_effort::file_info(path).value_or(FileInfo{}).same_file(database_file_)) {
    databases_.emplace_back(state_folder_, Database::Missing::create);
    database_file_ = best_effort::file_info(path).value_or(FileInfo{});
  }
  return databases_.back();
}

DaemonFolder& Daemon::folder() {
  const std::lock_guard lock(mutex_);
  if (!folder_) folder_ = std::make_unique<DaemonFolder>(state_folder_);
  return *folder_;
}

Owner Daemon::owner() { return {state_folder_, folder().id(), folder().path()}; }

std::shared_ptr<const Backend> Daemon::backend(const Configuration& config, bool refresh) {
  if (config.profile.backend == BackendKind::process) return process_backend();
  const EngineAddress address = find_engine(config.site.environment);
  std::unique_lock lock(mutex_);
  if (const auto known = engines_.find(address.socket); known != engines_.end() && !refresh) return known->second;
  engines_.erase(address.socket);
  lock.unlock();
  auto reached = docker_backend(address);
  lock.lock();
  return engines_[address.socket] = reached;
}

void Daemon::sweep(const std::shared_ptr<const Backend>& backend) {
  const std::lock_guard lock(mutex_);
  if (!swept_.insert(backend->key()).second && !backend->has_own_leftovers()) return;
  background_.start([this, backend, own = owner()] {
    try {
      backend->remove_leftovers(own, [&](const std::string& daemon) { return is_live_daemon(state_folder_, daemon); });
    } catch (const Error& error) {
      log_failure("removing leftovers", error);
      const std::lock_guard retry(mutex_);
      swept_.erase(backend->key());
    }
  });
}

void Daemon::reserve_name(const std::string& workspace, const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (!names_.emplace(workspace, name).second) {
    throw Error(cat("a sandbox named '", name, "' is already up"),
                cat("use it with 'keepup exec ", name, "', or end it with 'keepup down ", name, "'"));
  }
}

void Daemon::release_unused_name(const std::string& workspace, const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto has_it = [&](const auto& entry) {
    return entry.second->launched().name == name && entry.second->launched().plan.workspace == workspace;
  };
  if (std::ranges::none_of(sandboxes_, has_it)) names_.erase({workspace, name});
}

void Daemon::add(const std::shared_ptr<Sandbox>& sandbox, const Json& summary) {
  const std::lock_guard lock(mutex_);
  if (stopping_) throw Error("the daemon was stopped", "run the command again");
  folder().announce(sandbox->launched().id, summary);
  sandboxes_[sandbox->launched().id] = sandbox;
}

Daemon::Found Daemon::find(const std::string& name, const std::string& folder, bool only_own) {
  std::vector<std::shared_ptr<Sandbox>> named;
  Strings workspaces;
  Strings other_names;
  for (std::shared_ptr<Sandbox>& sandbox : all_sandboxes()) {
    const Launched& launched = sandbox->launched();
    if (launched.name.empty()) continue;
    add_unique(other_names, launched.name);
    if (launched.name != name) continue;
    workspaces.push_back(launched.plan.workspace);
    named.push_back(std::move(sandbox));
  }
  if (const auto own = own_project(workspaces, folder)) return {named[*own]};
  const std::string start = cat("start it with 'keepup up ", name, "'");
  if (named.empty())
    throw Error(cat("no sandbox named '", name, "' is up"), other_names.empty() ? start : suggest(name, other_names));
  if (only_own || named.size() > 1) {
    throw Error(
        cat("no sandbox named '", name, "' is up in the project of ", folder, ", only in ", join(workspaces, ", ")),
        cat(start, ", or change to the project that you mean"));
  }
  return {named.front(), cat("using the sandbox '", name, "' of another project: ", workspaces.front())};
}

Daemon::Found Daemon::find(const wire::Launch& launch) {
  const wire::Invocation& invocation = launch.invocation;
  return find(launch.name, launch.project.empty() ? invocation.folder : launch.project, !launch.project.empty());
}

Strings Daemon::retire(const std::shared_ptr<Sandbox>& sandbox, const std::string& why) {
  const Launched& launched = sandbox->launched();
  {
    const std::lock_guard lock(mutex_);
    if (sandboxes_.erase(launched.id) == 0) return {};
    names_.erase({launched.plan.workspace, launched.name});
    folder().withdraw(launched.id);
  }
  if (!launched.name.empty()) sandbox->abandon(why);
  Strings notes = sandbox->close();
  if (launched.name.empty()) return notes;
  Gate& gate = sandbox->own_gate();
  std::ranges::move(sandbox->network().report(gate), std::back_inserter(notes));
  std::ranges::move(report_findings(sandbox->tripwire().since_last_command(), launched.plan.workspace, gate),
                    std::back_inserter(notes));
  sandbox->settle();
  std::ranges::move(explain_denials(gate.denials(), launched.plan.profile, launched.plan.workspace),
                    std::back_inserter(notes));
  gate.finish(true, true);
  gate.note("down", Json::object({{"name", launched.name}, {"reason", why}}));
  return notes;
}

std::vector<std::shared_ptr<Sandbox>> Daemon::all_sandboxes() {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Sandbox>> all;
  all.reserve(sandboxes_.size());
  for (const auto& entry : sandboxes_) all.push_back(entry.second);
  return all;
}

void Daemon::expire_idle() {
  spares_.expire();
  retry_removals();
  for (std::shared_ptr<Sandbox>& sandbox : all_sandboxes()) {
    if (sandbox->launched().name.empty()) continue;
    const Duration limit = sandbox->launched().plan.profile.limits.idle;
    // One that was lost keeps its name until it is asked for, so that the next `exec` can say why.
    if (const std::string path = sandbox->why_lost().empty() ? dropped_mask(sandbox->launched().plan) : "";
        !path.empty()) {
      sandbox->abandon_unmasked(path);
    }
    if (limit.count() > 0 && sandbox->idle_for() > limit) {
      background_.start(
          [this, idle = std::move(sandbox), limit] { retire(idle, cat("it was idle for ", format_duration(limit))); });
    }
  }
}

bool Daemon::holds_sandboxes() { return !all_sandboxes().empty() || spares_.count() > 0; }

void Daemon::request_stop(std::shared_ptr<Client> client) {
  const std::lock_guard lock(mutex_);
  stoppers_.push_back(std::move(client));
  stop_requested.set();
}

void Daemon::shut_down() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    for (const auto& launching : gates_) {
      if (const auto gate = launching.lock()) gate->stop_holding();
    }
  }
  for (const std::shared_ptr<Sandbox>& sandbox : all_sandboxes()) {
    sandbox->abandon("the daemon was stopped");
    if (!sandbox->launched().name.empty()) retire(sandbox, "the daemon was stopped");
  }
  spares_.shut_down();
}

std::shared_ptr<Gate> Daemon::open_gate(GateSettings settings, const std::shared_ptr<Client>& client, bool can_prompt) {
  auto gate = std::make_shared<Gate>(database(), std::move(settings), client);
  client->attend(gate, can_prompt);
  const std::lock_guard lock(mutex_);
  if (stopping_) gate->stop_holding();
  std::erase_if(gates_, [](const std::weak_ptr<Gate>& old) { return old.expired(); });
  gates_.push_back(gate);
  return gate;
}

bool Daemon::first_warning(const std::string& subject) {
  const std::lock_guard lock(mutex_);
  return warned_.insert(subject).second;
}

void Daemon::retry_removals() {
  const std::lock_guard lock(mutex_);
  if (Clock::now() < next_retry_) return;
  for (const auto& engine : engines_) {
    if (!engine.second->has_own_leftovers()) continue;
    next_retry_ = Clock::now() + std::chrono::seconds(5);
    sweep(engine.second);
  }
}

}  // namespace keepup
