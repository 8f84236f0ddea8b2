// A step is what changed in a workspace during one command, undo or apply, or during a part of a long command.
// Histories store these structs and enums; a change to one needs a migration in step_table.cpp.
#pragma once

#include "profile/history_limits.h"
#include "tree/file_state.h"
#include "wire/client_messages.h"

namespace keepup {

// What a launch says about how its workspace is to be saved.
struct SaveRules {
  std::string git_folder;      // the key of the repository's common folder; empty without one
  std::string own_git_folder;  // differs for a linked worktree
  Strings hidden;              // keys
  Strings hidden_patterns;     // absolute, for files that do not exist yet
  HistoryLimits limits;
  bool can_write_packs = false;  // without the broker

  // The key of the repository's folder, or of where a new one would be.
  std::string main_git() const { return git_folder.empty() ? "./.git" : git_folder; }
  auto fields() { return std::tie(git_folder, own_git_folder, hidden, hidden_patterns, limits, can_write_packs); }
  bool operator==(const SaveRules&) const = default;
};

// What `keepup apply` has to know of the launch that made a stage, so that the same policy decides.
struct StagedLaunch {
  std::string id;    // the sandbox's; empty for a step that is not staged
  std::string name;  // empty for `run`
  std::string folder;
  std::string profile;
  std::vector<wire::Override> overrides;
  Strings trusted_digests;
  auto fields() { return std::tie(id, name, folder, profile, overrides, trusted_digests); }
};

enum class StepKind : std::uint8_t {
  command,
  background,  // what commands of a named sandbox left running
  outside,     // listed only on request: no sandbox was seen to make any of it, or it only has a stage's new objects
  undo,
  apply
};

constexpr const char* outside_label = "(outside any sandbox)";

enum class Undone : std::uint8_t { no, own_changes, wholly };

// The workspace itself. Each stage's copy has a number above it.
constexpr std::int64_t workspace_tree = 0;

struct Step {
  std::int64_t number = 0;
  std::string id;
  std::string run;
  StepKind kind = StepKind::command;
  std::int64_t tree = workspace_tree;
  std::int64_t began_us = 0;
  std::int64_t ended_us = 0;  // 0 while it is open, and gathers changes
  std::string owner;          // who has yet to finish it; see Presence
  std::string command;
  std::string message;
  std::int64_t listed_changes = 0;
  bool is_interrupted = false;
  Undone undone = Undone::no;
  std::map<std::string, Undone> undone_before;  // for an undo: how it found the steps whose mark it changed
  std::vector<wire::RefChange> refs;
  std::vector<wire::RefChange> inner_refs;  // of submodules and nested repositories, each named by its key
  std::string head;                         // for a staged step: the commit that HEAD has come to name
  StagedLaunch stage;
  SaveRules rules;

  bool is_open() const { return ended_us == 0; }
  bool is_staged() const { return !stage.id.empty(); }
  wire::StepSummary summary() const {
    return {id,          run,           ended_us / 1000, command, message, listed_changes, undone != Undone::no,
            is_staged(), is_interrupted};
  }
  auto fields() {
    return std::tie(id, run, kind, tree, began_us, ended_us, owner, command, message, listed_changes, is_interrupted,
                    undone, undone_before, refs, inner_refs, head, stage, rules);
  }
};

}  // namespace keepup
