// Records one sandbox's steps. Each running command has a step open, and so has a named sandbox between commands, for
// what they left running. Thread-safe.
#pragma once

#include "plan/plan.h"
#include "workspace/history/closing.h"
#include "workspace/history/git_writes.h"
#include "workspace/history/update.h"
#include "workspace/history/write_reports.h"

namespace keepup {

// Who a step is recorded for.
struct StepLabel {
  std::string run;
  std::string command;
  std::function<void(const wire::Notice&)> tell;
  std::function<void(const Step&, const std::vector<wire::ListedChange>&)> log;
  std::function<bool()> is_wanted;
};

// What all the steps of one command have changed.
struct Recorded {
  std::map<std::string, wire::ListedChange> changes;  // by path
  bool has_git_changes = false;
  Strings unchecked;  // keys of folders
  Strings notes;
};

class Recorder {
 public:
  // Stands for the time between commands.
  static constexpr std::uint64_t idle = 0;

  struct Settings {
    SaveRules rules;
    std::int64_t tree = workspace_tree;
    StagedLaunch stage;
  };

  // The plan, the caller and the reports must last until `close`.
  Recorder(std::shared_ptr<ProjectHistory> history, Settings settings, const SandboxPlan& plan, const Caller& caller,
           WriteReports& reports);

  // Call it before the command starts, or with `idle` when a named sandbox comes up. Gives what changed while idle.
  // Throws when the state cannot be saved, and the profile demands that it is.
  Recorded begin(std::uint64_t command, StepLabel label);
  // `has_exited` is false when the guest has not reported the command's end. With `idle`, call it when a named sandbox
  // ends.
  Recorded end(std::uint64_t command, bool has_exited);

  // Around each write of the broker's. If `will_write` throws, the write must not be made.
  void will_write(std::uint64_t command, const std::string& path, bool may_destroy);
  void has_written(std::uint64_t command, const std::string& path);

  // Ends the open steps and begins new ones. Gives those that had changes.
  std::vector<Step> cut(const std::string& message);
  // Cuts if no command is running, but something that one left behind.
  void cut_background();
  // Cuts once the workspace has been quiet for a while after a change.
  void cut_if_quiet();
  void close();
  bool is_recording();
  const std::string& workspace() const { return history_->workspace(); }

 private:
  struct Track {
    StepLabel label;
    std::optional<Step> step;
    Clock::time_point opened;
    WriteMarks marks;
    GitWrites git_writes;
    Recorded recorded;
  };
  using Commands = std::vector<std::uint64_t>;

  // Brings the history up to date, closes the steps of `ending` and opens one for each of `starting`.
  std::vector<Step> turn_over(const Commands& ending, const Commands& starting, bool may_be_writing,
                              const std::string& message = {});
  WriteMarks collect_marks();
  Strings update(const Track* starting);
  void check_readiness(const Track& track);
  void open_step(std::uint64_t command, const WriteMarks& inherited);
  std::optional<Step> close_step_of(Track& track, const std::string& message);
  void start_recording(const Commands& ending, std::uint64_t command);
  void abandon(std::uint64_t command, const Error& error);
  void release(Track& track);
  Commands open_commands() const;
  std::vector<Track*> tracks_written_by(std::uint64_t command);
  void cut_if_changed_by_others(std::uint64_t command, const std::string& key);
  std::vector<Step> cut_open_steps(const std::string& message);
  bool is_demanded() const;
  bool keeps_git() const { return history_->keeps_content() && settings_.tree == workspace_tree && has_launched_; }

  const std::shared_ptr<ProjectHistory> history_;
  const Settings settings_;
  const SandboxPlan& plan_;
  const Caller& caller_;
  WriteReports& reports_;
  std::mutex mutex_;
  std::map<std::uint64_t, Track> tracks_;  // by command
  // A sandbox that can write only through the broker costs nothing until a write is approved.
  bool is_awake_;
  bool is_closed_;
  bool has_launched_ = false;
};

}  // namespace keepup
