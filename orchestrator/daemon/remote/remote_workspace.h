// The workspace of a sandbox on another machine. Before each command its copies are made as the host's folders are, and
// afterwards its changes are brought back.
#pragma once

#include "daemon/remote/inbox.h"
#include "daemon/remote/outbox.h"
#include "gate/gate.h"
#include "host/links.h"
#include "workspace/workspace.h"

namespace keepup {

class RemoteWorkspace : public Workspace {
 public:
  // What it needs of its sandbox. All of it must outlive the workspace.
  struct Sandbox {
    const SandboxPlan& plan;
    const Caller& caller;
    const std::string& id;
    std::shared_ptr<FileSync> files;
    std::string spool;
    WriteReports& reports;
    Gate& own_gate;
    std::function<void(const std::string& why)> abandon;
  };

  // How long a return may take where nobody is there to interrupt it.
  static constexpr Duration longest_return = std::chrono::minutes(10);

  RemoteWorkspace(Sandbox sandbox, HistorySetup history);

  // These two throw when the files cannot be sent.
  void begin_idle(StepLabel label) override;
  Beginning begin_command(std::uint64_t command, StepLabel label) override;
  ChangeSet changes_since_last_command() override;
  void close() override;
  // The daemon makes no write for such a sandbox.
  void will_write(const BrokeredWrite& write) override;
  void has_written(const BrokeredWrite& /*write*/) override {}

  // Call it once the guest has reported the command's end. The command's checkpoint then says what has changed.
  void bring_back(std::uint64_t command, Gate& gate);
  // For a named sandbox that is about to end.
  void bring_back_the_rest();
  // Ends the sandbox, once `longest_return` has passed.
  void give_up() const;

 private:
  class CommandCheckpoint;
  struct Command {
    StepLabel label;
    std::optional<ChangeSet> changes;  // once they have been brought back
  };

  std::vector<FileSync::Change> find_outgoing(const StepLabel& label);
  void send(const std::vector<FileSync::Change>& changes, const StepLabel& label);
  bool may_have_unfetched_changes();
  ChangeSet fetch_and_land(const StepLabel& label, Gate& gate);

  const Sandbox sandbox_;
  const SandboxPlan& plan_ = sandbox_.plan;
  const SaveRules save_rules_;
  const StagedLaunch stage_;
  const std::shared_ptr<ProjectHistory> history_;
  const CopyRules rules_{plan_, sandbox_.files->copies()};

  std::mutex syncing_;  // for what follows, and held while a person is asked
  Outbox outbox_{plan_, rules_, *sandbox_.files};
  Inbox inbox_{plan_, rules_, *sandbox_.files, *history_, sandbox_.spool};
  bool has_launched_ = false;
  bool is_out_of_step_ = false;  // a sync has failed
  StepLabel idle_label_;
  ChangeSet the_rest_;

  std::mutex mutex_;
  std::map<std::uint64_t, Command> commands_;
  std::optional<LinkNote> link_note_;
};

}  // namespace keepup
