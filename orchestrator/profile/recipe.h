// A recipe is a data file that says how to run one coding agent inside the fence: its command, its hosts, its keys, and
// the folders that it keeps. docs/recipes.md has the format.
#pragma once

#include "base/json.h"
#include "profile/profile.h"

namespace keepup {

// An API key that becomes a route when the caller has it.
struct RecipeKey {
  Route route;
  std::string place;
};

// How one JSON or TOML file inside is made from the user's own.
struct RecipeSettings {
  std::string name;
  std::string from;       // where the user's is, from the home folder, unless the folder's variable is set
  Strings take;           // if any: only these members, laid over what the agent has stored in the file
  Strings drop;           // dotted paths
  Environment base_urls;  // dropped too: dotted paths, each with the variable that has to say the same
  Json set;
  Json with_key;  // defaults that apply when a key is routed
};

// A folder that the agent keeps from one run to the next.
struct RecipeFolder {
  std::string path;      // from the home folder
  std::string variable;  // tells the agent of another place
  Strings copy;          // globs of the names to copy from the user's own
  std::string login;
  std::string instructions;
  std::vector<RecipeSettings> settings;

  // The user's own folder.
  std::string on_host(const Caller& caller) const;
};

// How the agent is hooked when it runs outside. Paths are from its first folder.
struct RecipeHook {
  std::string settings;               // empty for an agent with no hooks that keepup can answer
  std::string rules;                  // a Codex rules file, which lets wrapped commands out of the agent's own sandbox
  bool keeps_folder = false;          // the agent expects a `cd` to last
  bool allows_only_rewrites = false;  // it takes an `allow` with no new input for an error
  Strings permissions;  // files with Claude Code's `permissions`, here and in a project's folder of the same name
  Strings switch_on;    // settings without which it would run commands past the hook
  Strings writes;       // its own files, such as plans
  Strings reads;
  std::string after_install;
};

struct Recipe {
  std::string name;
  std::string description;
  std::string install;
  Strings command;
  Source source;
  Strings variables;                        // globs; those that the caller has are passed in
  std::vector<HostPattern> quiet_hosts;     // its telemetry: refused without a question, unless a rule allows it
  std::vector<HostPattern> quiet_at_start;  // the same, for one early connection to a host that commands may want too
  std::vector<RecipeKey> keys;
  std::vector<RecipeFolder> folders;
  RecipeHook hook;

  // The user's own first folder, where the paths under `hook` start.
  std::string hooked_folder(const Caller& caller) const { return folders.front().on_host(caller); }
};

// The built-in ones, and those in the user's and the system's agents/ folder. A project has none.
Strings recipe_names(const Caller& caller);
Recipe load_recipe(const std::string& name, const Caller& caller);

// Replaces each ${NAME}. Nothing when one is unset or empty.
std::optional<std::string> expand_variables(std::string_view text, const Environment& variables);

// What an agent is told about its sandbox.
std::string_view sandbox_instructions();

}  // namespace keepup
