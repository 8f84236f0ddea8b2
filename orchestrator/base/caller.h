// Describes who is asking keepup for something, and from which folder. The daemon serves many callers, so it works from
// this value and never from its own environment or folder.
#pragma once

#include "base/environment.h"

namespace keepup {

struct Caller {
  Environment environment;
  Folders folders;
  std::string folder;       // where the command starts
  std::string workspace;    // the enclosing git work tree, else `folder`
  std::string passed_over;  // a nearer work tree that is not used, because a sandbox made its repository

  // True when the path is named through the workspace or leads into it, so that sandboxed code may have written it.
  bool in_workspace(const std::string& path) const;
};

}  // namespace keepup
