// Sets up an interactive shell inside a fence: a prompt that says so, and a history that lasts for the project. The
// user's own start-up files stay outside, since they often hold secrets.
#pragma once

#include "plan/plan.h"

namespace keepup {

// zsh reads this from the guest's folder.
constexpr const char* zsh_start_up = R"(PROMPT='(fenced) %~%# '
HISTSIZE=10000 SAVEHIST=10000
setopt inc_append_history
)";

// Where fish keeps its history, in the home folder.
constexpr const char* fish_folder = ".local/share/fish";

// Changes nothing unless `argv` is just the name of a known shell. What `variables` has already is kept.
void set_up_shell(Strings& argv, Environment& variables, const SandboxPlan& plan);

}  // namespace keepup
