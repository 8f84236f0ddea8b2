// Reads the commands of a set-up and of services. Each is kept as text: a command line or, as in a Dockerfile, a JSON
// list of words. A step of several commands is a JSON object of those.
#pragma once

#include "profile/profile.h"

namespace keepup {

// The text for a YAML value.
std::string command_text(const yaml::Node& node);
std::string command_text(const Strings& words);
std::string step_text(const yaml::Node& node);
// Gives `text`. Throws if it is blank.
const std::string& checked_command(const std::string& text);

// A line that needs a shell is given to one.
Strings parse_command(const std::string& text);
// For the words that follow an image's entrypoint, which often looks at the first: quotes alone do not call for a
// shell.
Strings parse_arguments(const std::string& text);
// Splits at spaces, minding quotes and backslashes, as Compose does. Nothing else is special.
Strings split_quoted(std::string_view line);
// The words for a health check as Docker keeps it, which starts with CMD, CMD-SHELL or NONE.
Strings health_command(const Strings& test);
SetupStep parse_step(const std::string& text);

// As they would be typed to a shell.
std::string step_line(const SetupStep& step);
std::string setup_line(const std::vector<SetupStep>& steps);

}  // namespace keepup
