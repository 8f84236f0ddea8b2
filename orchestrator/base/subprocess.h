// Runs another program on the host, such as git or ssh-keygen, with nothing inherited by accident.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>

#include "base/environment.h"
#include "base/units.h"

namespace keepup {

// Asked about once a second. False kills the program.
using StillWanted = std::function<bool()>;

struct Subprocess {
  Strings argv;  // argv[0] is a path
  Environment environment;
  std::string folder = "/";
  std::string input;
  Duration timeout = std::chrono::seconds(30);
  bool keeps_terminal = false;  // so that it can ask for a passphrase
  // A stdin and stdout for `capture` to use in place of its own.
  std::optional<std::array<int, 2>> streams;
  // Called with stderr as it comes, and with empty text after each quiet second. Returning false kills the program.
  // When this is set, `Captured::err` holds only the end of stderr.
  std::function<bool(std::string_view)> on_error_output;
  StillWanted is_wanted;
  // A program that prints more is killed.
  std::size_t most_output = std::string::npos;
};

struct Captured {
  int status = 0;  // as a shell reports it
  std::string out;
  std::string err;
};

// Starts the program with `streams` as its stdin, stdout and stderr, and no other descriptor. The caller reaps it.
pid_t start_process(const Subprocess& process, const std::array<int, 3>& streams);

// Runs the program to its end, in a session of its own unless it keeps the terminal, and kills it at the timeout.
Captured capture(const Subprocess& process);

// The fields of a process's /proc/PID/stat that follow its name, which may hold anything: its state, its parent, and so
// on.
inline Strings fields_after_name(const std::string& stat) { return split(stat.substr(stat.rfind(')') + 1), ' '); }

}  // namespace keepup
