#include "git/traces.h"
#include "workspace/tripwire.h"
#include "workspace/workspace.h"

namespace keepup {
namespace {

HistoryStamps history_if_signed(const SandboxPlan& plan) {
  return plan.host.toolchain.git_signs ? history_stamps(plan.workspace, plan.host.git) : HistoryStamps{};
}

class DirectCheckpoint : public Checkpoint {
 public:
  DirectCheckpoint(Tripwire& tripwire, const SandboxPlan& plan, Snapshot before)
      : tripwire_(tripwire), plan_(plan), before_(std::move(before)), history_(history_if_signed(plan)) {}
  ~DirectCheckpoint() override {
    if (!is_used_) tripwire_.cancel();
  }

  ChangeSet changes_since() override {
    is_used_ = true;
    return {tripwire_.end(before_), history_if_signed(plan_) != history_};
  }

 private:
  Tripwire& tripwire_;
  const SandboxPlan& plan_;
  const Snapshot before_;
  const HistoryStamps history_;
  bool is_used_ = false;
};

class DirectWorkspace : public Workspace {
 public:
  DirectWorkspace(const SandboxPlan& plan, const Caller& caller, const std::string& sandbox_id)
      : plan_(plan),
        link_note_(std::in_place, plan.host.links, caller, sandbox_id),
        git_(plan, caller),
        tripwire_(plan, caller, git_) {}

  Beginning begin_command() override {
    auto [before, while_idle] = tripwire_.begin();
    return {std::make_unique<DirectCheckpoint>(tripwire_, plan_, std::move(before)), {std::move(while_idle)}};
  }
  ChangeSet changes_since_last_command() override { return {tripwire_.since_last_command()}; }

  void will_write(const HostPath& path) override { git_.will_write(path); }
  void has_written(const HostPath& path) override { git_.has_written(path); }

  void close() override {
    git_.close();
    const std::lock_guard lock(closing_);
    link_note_.reset();
  }

 private:
  const SandboxPlan& plan_;
  std::mutex closing_;
  std::optional<LinkNote> link_note_;
  GitActivity git_;
  Tripwire tripwire_;
};

}  // namespace

std::unique_ptr<Workspace> direct_workspace(const SandboxPlan& plan, const Caller& caller,
                                            const std::string& sandbox_id) {
  return std::make_unique<DirectWorkspace>(plan, caller, sandbox_id);
}

}  // namespace keepup
