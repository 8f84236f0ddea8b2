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

// The user's database. If there is none yet, an empty one that is not written to disk.
std::unique_ptr<Database> open_database();
std::string current_project();
// Whether a run could use the workspace's files as they are. Says so on stderr when it could not.
bool check_trust(const Configuration& config, const wire::Invocation& invocation);

}  // namespace keepup::cli
