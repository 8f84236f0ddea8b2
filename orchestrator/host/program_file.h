// Reads a script or an executable for the interpreter and libraries that it needs.
#pragma once

#include "base/text.h"

namespace keepup {

// What a program's own file says that it needs in order to run.
struct ProgramNeeds {
  std::string interpreter;  // a script's, or the dynamic loader
  Strings mentioned;        // the absolute paths in a short script, which may be a wrapper around another program
  Strings libraries;
  Strings library_folders;  // where the program says to look for its libraries
};

// Reads a script or a 64-bit ELF file. Any other file, or one that cannot be read, needs nothing.
ProgramNeeds needs_of(const std::string& program, const std::string& home);

}  // namespace keepup
