// Runs the user's own programs outside the fence, such as one that prints a token. Nothing that a sandbox can write may
// choose what is run.
#pragma once

#include "base/subprocess.h"
#include "host/facts.h"

namespace keepup {

class HostPrograms {
 public:
  HostPrograms(const Caller& caller, const HostFacts& host);

  // The caller's variables, less all that points to where a sandbox writes.
  const Environment& environment() const { return environment_; }
  // Runs in the home folder. Throws when the program is missing, or one of the words names a sandbox's file.
  Captured run(Strings argv, const std::string& input = {}, const StillWanted& is_wanted = {}) const;

 private:
  bool is_sandboxes(const std::string& path) const;
  // The first path in `text` that is a sandbox's; else empty.
  std::string sandboxes_path_in(const std::string& text) const;

  // The first program that `text` names which is a link from `PATH` to a sandbox's file; else empty.
  std::string sandboxes_program_in(const std::string& text) const;

  std::string home_;
  Strings writable_;
  Environment environment_;
};

// Why a program failed, in its own last words.
std::string failure_of(const std::string& program, const Captured& result);

}  // namespace keepup
