// Lands what a stage has changed in the workspace, or drops it.
#pragma once

#include "workspace/history/diff.h"

namespace keepup {

// One `keepup apply`. Each call needs a turn of its own, since a person may be asked in between.
class StageApplication {
 public:
  // Throws when there is no such stage.
  StageApplication(ProjectHistory& history, const wire::HistoryRequest& request);

  const StagedLaunch& launch() const { return steps_.front().stage; }
  // What would be landed, by key. A nested repository is one entry.
  const std::map<std::string, wire::ListedChange>& listed() const { return listed_; }
  // True for a key at which something other than a folder would be.
  bool makes_a_file(const std::string& key) const;

  // Makes the landing's step one like this, and not one of `keepup apply`.
  void land_as(Step step) { like_ = std::move(step); }

  // The `refused` keys, and what is beneath them, stay in the stage. A conflict is in the report, with status 1.
  wire::HistoryReport land(const std::set<std::string>& refused, bool dry_run);

 private:
  FileChanges wanted(const std::set<std::string>& refused) const;
  void remove_from_stage(const FileChanges& landed);
  // The commit that the stage's HEAD came to name; empty if it has not moved.
  std::string head() const;

  ProjectHistory& history_;
  const wire::HistoryRequest& request_;
  std::vector<Step> steps_;  // newest first
  std::string run_;          // the one that the branch is named after
  JoinedSteps stage_;
  std::optional<Step> like_;
  std::map<std::string, wire::ListedChange> listed_;
};

// Carries out `keepup discard`.
wire::HistoryReport discard_stage(ProjectHistory& history, const wire::HistoryRequest& request);

}  // namespace keepup
