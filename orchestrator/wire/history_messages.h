// Defines what keepupd reports about a project's history, for `keepup history`, `diff`, `undo` and their kin.
#pragma once

#include <array>
#include <tuple>

#include "base/text.h"

namespace keepup::wire {

enum class ChangeKind : std::uint8_t { added, modified, deleted };
constexpr std::array<std::string_view, 3> names_of(ChangeKind /*tag*/) { return {"added", "modified", "deleted"}; }

// One changed path, as users see it.
struct ListedChange {
  std::string path;  // relative to the workspace
  ChangeKind change = ChangeKind::modified;
  bool is_protected = false;
  bool is_restorable = false;
  bool is_outside = false;  // the sandbox was not seen to write it
  auto fields() { return std::tie(path, change, is_protected, is_restorable, is_outside); }
};

// A side is empty where the ref does not exist. A symbolic ref, such as HEAD, has the name of another.
struct RefChange {
  std::string name;
  std::string before;
  std::string after;
  auto fields() { return std::tie(name, before, after); }
};

// How much a command has changed, for the line after it.
struct ChangeCounts {
  std::int64_t changed = 0;  // the next four are among these
  std::int64_t deleted = 0;
  std::int64_t protected_paths = 0;
  std::int64_t not_restorable = 0;
  std::int64_t outside = 0;
  bool has_git_changes = false;
  std::string stage;  // the run to apply or discard, if the changes are staged

  bool empty() const { return changed == 0 && !has_git_changes; }
  auto fields() { return std::tie(changed, deleted, protected_paths, not_restorable, outside, has_git_changes, stage); }
};

struct StepSummary {
  std::string id;
  std::string run;
  std::int64_t time_ms = 0;
  std::string command;
  std::string message;
  std::int64_t changes = 0;
  bool is_undone = false;
  bool is_staged = false;
  bool is_interrupted = false;
  auto fields() { return std::tie(id, run, time_ms, command, message, changes, is_undone, is_staged, is_interrupted); }
};

// One row of `keepup diff --stat`.
struct LineCounts {
  std::string path;
  std::string old_path;  // differs for a rename
  std::int64_t added = 0;
  std::int64_t removed = 0;
  bool is_binary = false;
  auto fields() { return std::tie(path, old_path, added, removed, is_binary); }
};

struct Conflict {
  std::string path;
  std::string reason;
  auto fields() { return std::tie(path, reason); }
};

// One row of `keepup clean`.
struct DiskUse {
  std::string project;
  std::string what;
  std::int64_t bytes = 0;
  std::int64_t freed = 0;
  auto fields() { return std::tie(project, what, bytes, freed); }
};

// Each request fills the members that it has a use for.
struct HistoryReport {
  std::int32_t status = 0;
  std::vector<StepSummary> steps;  // those that are listed, or were acted on
  std::string made_step;           // of an undo or an apply
  std::vector<ListedChange> changes;
  std::vector<RefChange> refs;
  std::vector<LineCounts> lines;
  std::vector<Conflict> conflicts;
  std::vector<DiskUse> disk;
  Strings notes;
  auto fields() { return std::tie(status, steps, made_step, changes, refs, lines, conflicts, disk, notes); }
};

}  // namespace keepup::wire
