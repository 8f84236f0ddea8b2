// Makes an agent's settings for the inside from the user's own. Nothing here touches the disk.
#pragma once

#include "gate/redactor.h"
#include "profile/recipe.h"

namespace keepup::agents {

// TOML or JSON, by the file's name. An empty file has no settings. Throws for bad syntax.
Json parse_settings(std::string_view bytes, const std::string& path, Json::Comments comments = Json::Comments::skipped);
std::string emit_settings(const Json& settings, const std::string& name);

// `over`'s members replace those of `base`, at every depth.
Json laid_over(Json base, const Json& over);

struct SettingsContext {
  Environment variables;  // for ${NAME} in the recipe's values
  bool has_key = false;
  Redactor redact;
  Environment callers_variables;
};

// Applies the recipe's edits. Secrets and keepup's own hooks are left out; the dotted path of each secret is added to
// `left_out`. Throws if the user's settings send the agent to another server than keepup would.

Json settings_for_inside(const Json& users, const RecipeSettings& edits, const SettingsContext& context,
                         Strings& left_out);

}  // namespace keepup::agents
