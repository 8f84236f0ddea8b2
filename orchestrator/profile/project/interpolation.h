// Fills in the variables in the values of a Compose file and of a devcontainer.json.
#pragma once

#include <functional>
#include <optional>

#include "base/environment.h"

namespace keepup {

// Gives nothing for a variable that is not set.
using LookUp = std::function<std::optional<std::string>(const std::string& name)>;

// $NAME, ${NAME} and $$; and ${NAME-DEFAULT}, ${NAME?ERROR} and ${NAME+OTHER}, each also with a colon.
std::string interpolate_compose(std::string_view text, const LookUp& look_up);

// Replaces each ${...} for whose content `look_up` has a value. The others stay, as they may be a shell's.
std::string interpolate_braces(std::string_view text, const LookUp& look_up);
// The value for "SCOPE:NAME" or "SCOPE:NAME:DEFAULT"; nothing if `content` is of another scope.
std::optional<std::string> scoped_variable(const std::string& content, std::string_view scope, const LookUp& look_up);
// Fills in each ${containerEnv:NAME}, which has to wait until the image is known.
std::string with_image_variables(std::string_view text, const Environment& of_image);

LookUp looking_in(const Environment& variables);

}  // namespace keepup
