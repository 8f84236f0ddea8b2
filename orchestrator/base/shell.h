// Splits a shell script into its commands, so that rules can be matched against each.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace keepup {

struct SimpleCommand {
  Strings words;          // unquoted, with variable prefixes and without redirections; expansions stay as typed
  bool unparsed = false;  // `words` hold a script whose commands cannot be told
};

// The simple commands of a POSIX shell script, those in substitutions too. Nothing for a script that is malformed,
// has `case` or a function, or computes a program's name.
std::optional<std::vector<SimpleCommand>> split_script(std::string_view script);
// The words of exactly one simple command. Throws otherwise.
Strings split_words(std::string_view line);
// The script of a plain `sh -c SCRIPT`, and any other command as it would be typed.
std::string typed_line(const Strings& words);
bool is_assignment(std::string_view word);

}  // namespace keepup
