#include "git/traces.h"
#include "workspace/history/readiness.h"
#include "workspace/tripwire.h"
#include "workspace/workspace.h"

namespace keepup {
namespace {

using wire::ChangeKind;

HistoryStamps history_if_signed(const SandboxPlan& plan) {
  return plan.host.toolchain.git_signs ? history_stamps(plan.workspace, plan.host.git) : HistoryStamps{};
}

wire::ChangeCounts count_changes(const Recorded& recorded) {
  wire::ChangeCounts counts{.has_git_changes = recorded.has_git_changes};
  for (const auto& entry : recorded.changes) count_change(counts, entry.second);
  return counts;
}

// True for the `.git` file of one of the project's own worktrees: the broker guards the folder that it names.
bool points_to_guarded_folder(const std::string& dot_git, const SandboxPlan& plan) {
  if (base_name(dot_git) != ".git" || !best_effort::file_info(dot_git).value_or(FileInfo{}).is_regular()) return false;
  const std::string start = cat("gitdir: ", plan.host.git.common, "/worktrees/");
  const std::string text = best_effort::read_file(dot_git);
  return text.starts_with(start) && text.ends_with('\n') && !plan.fence.may_write(plan.host.git.common) &&
         is_plain_name(text.substr(start.size(), text.size() - start.size() - 1));
}

// The tripwire knows the protected paths at each root. This adds those at any depth, whoever is said to have changed
// them.
void add_deep_paths(std::vector<PathChange>& found, const Recorded& recorded, const SandboxPlan& plan,
                    std::string_view when) {
  std::set<std::string> reported;
  for (const PathChange& change : found) reported.insert(change.path);
  for (const std::string& key : recorded.unchecked)
    found.push_back({HostPath(path_for(key, plan.workspace)), "not checked (it cannot be read, or lies too deep)"});
  for (const auto& [shown, change] : recorded.changes) {
    const std::string path = absolute_path(shown, plan.workspace);
    // What is behind a read-only mount was changed by the user, or with their answer.
    if (!change.is_protected || !plan.fence.may_write(path) || is_within(path, plan.host.git.common) ||
        is_under_any(path, reported) || !beneath(reported, path).empty() || points_to_guarded_folder(path, plan))
      continue;
    const char* added = base_name(path) == ".git" ? "added as a nested repository" : "created";
    const std::array words{added, "changed", "removed"};
    found.push_back({HostPath(path), cat(words.at(static_cast<std::size_t>(change.change)), when)});
  }
}

class LocalWorkspace : public Workspace {
 public:
  LocalWorkspace(const SandboxPlan& plan, const Caller& caller, const std::string& sandbox_id, HistorySetup history,
                 WriteReports& reports)
      : plan_(plan),
        link_note_(std::in_place, plan.host.links, caller, sandbox_id),
        git_(plan, caller),
        tripwire_(plan, caller, git_),
        copy_(std::move(history.copy)),
        history_(history_for(plan, history.histories)),
        recorder_(std::make_shared<Recorder>(history_,
                                             Recorder::Settings{save_rules_for(plan, history.limits),
                                                                copy_ ? copy_->tree() : workspace_tree, history.stage},
                                             plan, caller, reports)) {
    history.histories.add(recorder_);
  }
  LocalWorkspace(const LocalWorkspace&) = delete;
  LocalWorkspace& operator=(const LocalWorkspace&) = delete;
  ~LocalWorkspace() override { recorder_->close(); }

  void begin_idle(StepLabel label) override { recorder_->begin(Recorder::idle, std::move(label)); }

  Beginning begin_command(std::uint64_t command, StepLabel label) override {
    std::string run = label.run;
    const Recorded recorded = recorder_->begin(command, std::move(label));
    auto [before, while_idle] = tripwire_.begin();
    return {std::make_unique<CommandCheckpoint>(*this, command, std::move(run), std::move(before)),
            change_set(std::move(while_idle), recorded, " between commands")};
  }

  ChangeSet changes_since_last_command() override {
    return change_set(tripwire_.since_last_command(), recorder_->end(Recorder::idle, true), " between commands");
  }

  void will_write(const BrokeredWrite& write) override {
    git_.will_write(write.path);
    recorder_->will_write(write.command, write.path, write.may_destroy);
  }

  void has_written(const BrokeredWrite& write) override {
    git_.has_written(write.path);
    recorder_->has_written(write.command, write.path);
  }

  void close() override {
    git_.close();
    recorder_->close();
    const std::lock_guard lock(closing_);
    link_note_.reset();
    if (std::exchange(copy_, std::nullopt)) history_->has_used_copy = true;
  }

 private:
  class CommandCheckpoint : public Checkpoint {
   public:
    CommandCheckpoint(LocalWorkspace& workspace, std::uint64_t command, std::string run, Snapshot before)
        : workspace_(workspace),
          command_(command),
          run_(std::move(run)),
          before_(std::move(before)),
          stamps_(history_if_signed(workspace.plan_)) {}
    ~CommandCheckpoint() override {
      if (is_used_) return;
      workspace_.tripwire_.cancel();
      try {
        workspace_.recorder_->end(command_, false);
      } catch (const std::exception&) {
        // The step stays open until the sandbox ends, and `recover_steps` then closes it.
      }
    }

    ChangeSet changes_since(bool has_exited) override {
      is_used_ = true;
      const Profile& profile = workspace_.plan_.profile;
      const Recorded recorded = workspace_.recorder_->end(command_, has_exited);
      ChangeSet changes = workspace_.change_set(workspace_.tripwire_.end(before_), recorded, "");
      changes.has_unsigned_history = profile.stage
                                         ? recorded.has_git_changes && workspace_.plan_.host.toolchain.git_signs
                                         : history_if_signed(workspace_.plan_) != stamps_;
      if (profile.history || profile.stage) changes.counts = count_changes(recorded);
      if (profile.stage) changes.counts.stage = run_;
      return changes;
    }

   private:
    LocalWorkspace& workspace_;
    const std::uint64_t command_;
    const std::string run_;
    const Snapshot before_;
    const HistoryStamps stamps_;
    bool is_used_ = false;
  };

  ChangeSet change_set(std::vector<PathChange> at_the_roots, const Recorded& recorded, std::string_view when) const {
    if (plan_.fence.is_boundary() && !plan_.profile.stage) add_deep_paths(at_the_roots, recorded, plan_, when);
    return {.protected_paths = std::move(at_the_roots), .notes = recorded.notes};
  }

  const SandboxPlan& plan_;
  std::mutex closing_;
  std::optional<LinkNote> link_note_;
  GitActivity git_;
  Tripwire tripwire_;
  std::optional<StageCopy> copy_;
  const std::shared_ptr<ProjectHistory> history_;
  const std::shared_ptr<Recorder> recorder_;
};

}  // namespace

std::unique_ptr<Workspace> local_workspace(const SandboxPlan& plan, const Caller& caller, const std::string& sandbox_id,
                                           HistorySetup history, WriteReports& reports) {
  return std::make_unique<LocalWorkspace>(plan, caller, sandbox_id, std::move(history), reports);
}

}  // namespace keepup
