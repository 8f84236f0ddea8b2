// Holds one project's history open: its steps, their content, and an index of each tree. Several threads and several
// daemons may share a history, so each takes a `Turn` first. The functions in this folder all need one.
#pragma once

#include <atomic>

#include "workspace/history/contents.h"
#include "workspace/history/presence.h"
#include "workspace/history/step_table.h"

namespace keepup {

// How much may be written to the disk that holds a folder of keepup's state.
std::int64_t room_on_disk(const std::string& folder);

// The last known state of one tree. The content of each file in it is saved, or its state says why not.
struct Baseline {
  explicit Baseline(TreeIndex::States states);

  TreeIndex index;
  Clock::time_point last_change;           // that an event or a refresh has shown
  std::set<std::string> withheld;          // the keys that are hidden, or for which there was no room
  std::map<std::string, bool> is_ignored;  // git's answers about folders
  Strings new_dotenvs;                     // .env files below the root, until someone takes them
  Strings newly_unkept;                    // files and folders that are too large, likewise
  bool is_checked = false;                 // for a copy: every path has been looked at since a sandbox had it
};

class ProjectHistory {
 public:
  class Turn {
   public:
    // Opens the history's files, and creates them if need be.
    explicit Turn(ProjectHistory& history);

   private:
    std::unique_lock<std::mutex> among_threads_;
    Fd among_daemons_;
  };

  // With no folder, no content is kept and nothing is written: changes are only listed.
  ProjectHistory(std::string workspace, std::string folder);
  ~ProjectHistory();

  // These need no turn.
  const std::string& workspace() const { return workspace_; }
  const std::string& folder() const { return folder_; }
  bool keeps_content() const { return !folder_.empty(); }
  bool is_warm() const { return is_warm_; }
  // Notes that this daemon is alive, if it has steps open.
  void beat();

  Database& database();
  StepTable& steps();
  Contents& contents();
  Baseline& baseline(std::int64_t tree);
  // Drops a baseline that no longer agrees with the database. It is loaded again when it is next needed.
  void forget_baseline(std::int64_t tree);
  TreeRoots roots(std::int64_t tree) const;

  const SaveRules& rules() const { return rules_; }
  // Takes a new launch's rules. The repository's folder stays known even when a run has cut the way to it.
  void adopt(SaveRules rules);

  // Adds a step that this daemon has to finish.
  void begin_step(Step& step);
  // Call it when the step is finished, or is left for `recover_steps` to finish. It needs no turn.
  void release(std::int64_t step);
  // Nothing while a daemon is working on the step; otherwise the time since when none is.
  std::optional<std::int64_t> abandoned_at_ns(const Step& step) const;
  bool is_ours(const Step& step) const { return step.owner == owner_; }
  const Presence* presence() const { return presence_.get(); }

  // How much more can be stored, within `max_size` or without regard to it. Some of the disk is always left free.
  std::int64_t room();
  std::int64_t room_on_disk() const { return keepup::room_on_disk(folder_); }
  std::int64_t size();

  // The packs that the broker has written for a sandbox, by key.
  std::set<std::string> brokered_packs;
  // True when content may have become unwanted.
  std::atomic<bool> needs_sweep = false;
  // True when a sandbox has given a stage's copy back.
  std::atomic<bool> has_used_copy = false;

 private:
  struct Files;

  void open();
  Strings live_packs();

  const std::string workspace_;
  const std::string folder_;
  std::mutex mutex_;
  std::unique_ptr<Files> files_;
  std::map<std::int64_t, Baseline> baselines_;
  std::atomic<bool> is_warm_ = false;
  SaveRules rules_;
  std::string owner_ = "this daemon";
  bool is_marked_as_used_ = false;
  // `beat` reads these two without a turn.
  mutable std::mutex beat_mutex_;
  std::unique_ptr<Presence> presence_;
  std::set<std::int64_t> own_steps_;
};

// The file in a history's folder that names its workspace. It is written again whenever a daemon starts to record
// there.
std::string workspace_note(const std::string& history_folder);

}  // namespace keepup
