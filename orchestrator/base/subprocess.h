#pragma once

#include <string>

#include "base/environment.h"
#include "base/units.h"

namespace keepup {

struct Subprocess {
  Strings argv;  // argv[0] is a path
  Environment environment;
  std::string folder = "/";
  std::string input;  // at most a pipe's capacity
  Duration timeout = std::chrono::seconds(30);
};

struct Captured {
  int status = 0;  // as a shell reports it
  std::string out;
  std::string err;
};

// Runs the program to its end, in a session with no terminal, and kills it at the timeout.
Captured capture(const Subprocess& process);

}  // namespace keepup
