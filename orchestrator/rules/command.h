// Works out what a command line really runs, so that a rule about `git push` also matches `env /usr/bin/git -C . push`.
#pragma once

#include <vector>

#include "base/shell.h"

namespace keepup {

// One way to read a command: its program is a bare name.
struct Reading {
  Strings words;
  // False when the reading leaves out something that can change what runs, such as `PATH=` or `git -c`. No `allow` rule
  // matches it then, or allowing `git status` would allow any program.
  bool may_allow = true;
};

// The command as typed, then beneath each variable prefix and wrapper, then without well-known global options.
std::vector<Reading> readings_of(const Strings& words);
// The command beneath its harmless prefixes and wrappers.
Strings plain_words(const Strings& words);
// What launching `argv` runs: itself or, for a shell with -c, each command of the script.
std::vector<SimpleCommand> commands_of(const Strings& argv);
// True for a variable that changes which code a program name stands for.
bool redirects_programs(std::string_view variable_name);

// Leading words, each a glob, and optionally one of `with` anywhere after the program.
struct CommandPattern {
  Strings words;
  Strings with;
  bool exact = false;  // no word may follow, and an `allow` matches only the command as typed

  bool matches(const Strings& reading) const;
};

}  // namespace keepup
