// Defines the log's record of something done to a draft profile. A publication needs a test that the log shows to have
// passed.
#pragma once

#include "team/roster.h"
#include "wire/client_messages.h"

namespace keepup {

enum class DraftAction { test, publish, activate, discard };
constexpr std::array<std::string_view, 4> names_of(DraftAction /*tag*/) {
  return {"test", "publish", "activate", "discard"};
}

enum class DraftOutcome { done, refused };
constexpr std::array<std::string_view, 2> names_of(DraftOutcome /*tag*/) { return {"done", "refused"}; }

// What a test is made against; its result is stale once this has changed. Each member is a digest, or empty for none.
struct DraftBase {
  std::string published;  // the newest published version
  std::string active;
  std::string file;  // the draft's own file, without what it extends
};

struct DraftTestResult {
  std::string run;
  std::int64_t status = 0;
  std::string command;
  bool passed = false;
  wire::Outcome outcome = wire::Outcome::none;
  Strings denied;
  // What an owner has let the test do.
  bool writes = false;
  bool secrets = false;
};

struct DraftEvent {
  static constexpr std::string_view event = "draft";
  DraftAction action = DraftAction::test;
  std::string name;
  std::string project;
  DraftOutcome outcome = DraftOutcome::done;
  // A refused action has only those of the members below that were known when it was refused.
  std::optional<Person> actor;
  std::string version;
  std::optional<DraftBase> base;
  std::optional<DraftTestResult> result;
  std::optional<std::string> replaces;  // set for a record that was written; empty if it replaces no version
  std::string path;                     // of the file that was written
  std::string reason;                   // for a refusal
};

}  // namespace keepup
