// Gathers what several subcommands take from the command line and the environment.
#pragma once

#include "cli/command.h"
#include "profile/configuration.h"
#include "store/database.h"
#include "wire/client_messages.h"

namespace keepup::cli {

// The options that choose and adjust a profile, followed by `more`.
std::vector<Option> profile_options(std::vector<Option> more = {});
wire::Invocation invocation_of(const Arguments& arguments);

// For a command that serves an agent, in fresh sandboxes or in the one that `name_option` names.
wire::Launch base_launch(const Arguments& arguments);
inline Option name_option() {
  return {"--name", "NAME", "use this sandbox, which is up, instead of a fresh one each time"};
}

// The user's database. If there is none yet, an empty one that is not written to disk.
std::unique_ptr<Database> open_database();
std::string current_project();
Caller current_caller();
CrossingKind parse_kind(const std::string& text);
// Whether a run could use the workspace's files as they are. Says so on stderr when it could not.
bool check_trust(const Configuration& config, const wire::Invocation& invocation);

}  // namespace keepup::cli
