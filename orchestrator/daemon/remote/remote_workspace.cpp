#include "daemon/remote/remote_workspace.h"

#include <future>

#include "base/random.h"
#include "daemon/remote/homecoming.h"
#include "workspace/history/readiness.h"

namespace keepup {
namespace {

Progress progress_for(const StepLabel& label) {
  return {[&label](const std::string& line) { label.tell({line, true}); }};
}

}  // namespace

class RemoteWorkspace::CommandCheckpoint : public Checkpoint {
 public:
  CommandCheckpoint(RemoteWorkspace& workspace, std::uint64_t command) : workspace_(workspace), command_(command) {}
  ~CommandCheckpoint() override {
    const std::lock_guard lock(workspace_.mutex_);
    workspace_.commands_.erase(command_);
  }

  ChangeSet changes_since(bool /*has_exited*/) override {
    const std::lock_guard lock(workspace_.mutex_);
    if (auto& changes = workspace_.commands_.at(command_).changes) return std::move(*changes);
    if (!workspace_.plan_.stages_changes()) return {};
    return {.notes = {"what the command has changed was not brought back"}};
  }

 private:
  RemoteWorkspace& workspace_;
  const std::uint64_t command_;
};

RemoteWorkspace::RemoteWorkspace(Sandbox sandbox, HistorySetup history)
    : sandbox_(std::move(sandbox)),
      save_rules_(save_rules_for(plan_, history.limits)),
      stage_(std::move(history.stage)),
      history_(history_for(plan_, history.histories)),
      link_note_(std::in_place, plan_.host.links, sandbox_.caller, sandbox_.id) {}

std::vector<FileSync::Change> RemoteWorkspace::find_outgoing(const StepLabel& label) {
  const ProjectHistory::Turn turn(*history_);
  Strings notes =
      save_workspace(*history_, {.launch_rules = std::exchange(has_launched_, true) ? nullptr : &save_rules_,
                                 .progress = progress_for(label).report});
  Strings dotenvs;
  for (const std::string& key : std::exchange(history_->baseline(workspace_tree).new_dotenvs, {}))
    dotenvs.push_back(path_for(key, plan_.workspace));
  append_all(notes, notes_on_dotenv_files(dotenvs, plan_, sandbox_.caller));
  for (const std::string& note : notes) label.tell({note});
  return outbox_.find_changes(*history_);
}

void RemoteWorkspace::send(const std::vector<FileSync::Change>& changes, const StepLabel& label) {
  try {
    if (is_out_of_step_) throw Error("the sandbox's files are no longer known");
    Progress progress = progress_for(label);
    progress.still_wanted = label.is_wanted;
    sandbox_.files->send(changes, progress);
  } catch (const Error& error) {
    is_out_of_step_ = true;
    sandbox_.abandon(cat("the workspace could not be sent: ", error.what()));
    throw error.at("cannot send the workspace");
  }
  outbox_.on_sent();
}

void RemoteWorkspace::begin_idle(StepLabel label) {
  const std::lock_guard turn(syncing_);
  idle_label_ = std::move(label);
  send(find_outgoing(idle_label_), idle_label_);
}

bool RemoteWorkspace::may_have_unfetched_changes() {
  const std::lock_guard lock(mutex_);
  const auto is_running = [](const auto& entry) { return !entry.second.changes; };
  return sandbox_.reports.still_running().has_processes || std::ranges::any_of(commands_, is_running);
}

Workspace::Beginning RemoteWorkspace::begin_command(std::uint64_t command, StepLabel label) {
  const std::lock_guard turn(syncing_);
  ChangeSet while_idle;
  std::vector<FileSync::Change> changes = find_outgoing(label);
  // What is sent must not overwrite a change that nobody has seen yet.
  if (!changes.empty() && may_have_unfetched_changes()) {
    while_idle = fetch_and_land(idle_label_, sandbox_.own_gate);
    if (!while_idle.counts.stage.empty() && !plan_.profile.stage)
      while_idle.notes.push_back(cat("what was changed between commands is in the stage ", idle_label_.run));
    outbox_.compare_again();
    changes = find_outgoing(label);
  }
  send(changes, label);
  sandbox_.files->set_cache(false);
  const std::lock_guard lock(mutex_);
  commands_[command].label = std::move(label);
  return {std::make_unique<CommandCheckpoint>(*this, command), std::move(while_idle)};
}

ChangeSet RemoteWorkspace::fetch_and_land(const StepLabel& label, Gate& gate) {
  // What is still running has not reported its writes yet.
  sync::List request{!plan_.fence.holds_writes() || sandbox_.reports.still_running().has_processes};
  for (const auto& [command, marks] : sandbox_.reports.take())
    request.may_have_linked |= marks.made_links || !marks.is_complete;
  if (std::ranges::none_of(plan_.copies, &CopiedFolder::is_writable)) return {};
  Homecoming homecoming(plan_, *history_, label);
  try {
    if (is_out_of_step_) throw Error("the sandbox's files are no longer known");
    if (!inbox_.fetch(request, progress_for(label))) return {};
    inbox_.fill_own_folders();
    outbox_.compare_again();
    if (inbox_.has_moved_refs()) outbox_.leave_repository_alone();
    // Unless the user has asked for a stage, each homecoming is one of its own.
    Step like{.stage = stage_, .rules = save_rules_};
    if (!plan_.profile.stage) like.stage.id = random_hex(8);
    const ProjectHistory::Turn turn(*history_);
    FileChanges changes;
    history_->needs_sweep = true;
    history_->database().transaction(Database::Commit::buffered, [&] { changes = inbox_.store_changes(); });
    homecoming.stage(std::move(changes), std::move(like));
  } catch (const std::exception& error) {
    is_out_of_step_ = true;
    sandbox_.abandon(cat("its changes could not be brought back: ", error.what()));
    return {.notes = {cat("error: the sandbox's changes were not brought back: ", error.what())},
            .status = exit_status::failure};
  }
  ChangeSet changes = homecoming.land(gate);
  append_all(changes.notes, inbox_.notes());
  return changes;
}

void RemoteWorkspace::bring_back(std::uint64_t command, Gate& gate) {
  const std::lock_guard turn(syncing_);
  std::unique_lock lock(mutex_);
  Command& ended = commands_.at(command);
  lock.unlock();
  ChangeSet changes = fetch_and_land(ended.label, gate);
  lock.lock();
  ended.changes = std::move(changes);
}

void RemoteWorkspace::bring_back_the_rest() {
  std::future<void> returning = std::async(std::launch::async, [this] {
    const std::lock_guard turn(syncing_);
    if (may_have_unfetched_changes()) the_rest_ = fetch_and_land(idle_label_, sandbox_.own_gate);
    const std::lock_guard lock(mutex_);
    for (auto& [number, command] : commands_) {
      if (!command.changes && !is_out_of_step_)
        command.changes = {.notes = {"what the command had changed came back when the sandbox was taken down"}};
    }
  });
  if (returning.wait_for(longest_return) != std::future_status::ready) give_up();
  returning.get();
}

void RemoteWorkspace::give_up() const {
  sandbox_.abandon(cat("its output and changes did not come back within ", format_duration(longest_return)));
}

ChangeSet RemoteWorkspace::changes_since_last_command() {
  const std::lock_guard turn(syncing_);
  return std::exchange(the_rest_, {});
}

void RemoteWorkspace::close() {
  const std::lock_guard lock(mutex_);
  link_note_.reset();
}

void RemoteWorkspace::will_write(const BrokeredWrite& write) {
  throw Error(cat(write.path, " cannot be written for a sandbox on ", plan_.host.elsewhere));
}

}  // namespace keepup
