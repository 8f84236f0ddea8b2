// Keeps a hidden or read-only file that way under all its names. A sandbox can remove the symlink by which a profile
// names such a file, or give a file a hard link before it is protected; without these checks, either would expose the
// file to a later run.
#pragma once

#include "base/caller.h"

namespace keepup {

// A path that was made hidden or read-only by name, and the real file behind its symlinks.
struct FencedLink {
  bool hidden = false;  // else read-only
  std::string named;
  std::string real;
  std::string note;  // the file that remembers it

  bool is_intact() const;
};

// Writes one sandbox's links to a file, which is removed afterwards if each still leads where it did.
class LinkNote {
 public:
  LinkNote(std::vector<FencedLink> links, const Caller& caller, const std::string& sandbox);
  LinkNote(const LinkNote&) = delete;
  LinkNote& operator=(const LinkNote&) = delete;
  ~LinkNote();

 private:
  std::vector<FencedLink> links_;
  std::string file_;
};

// The noted links that no longer lead to their file, while that file is still there.
std::vector<FencedLink> broken_links(const Caller& caller);

// The other hard links to `files` that lie beneath `roots`. If the search has to give up, it adds to `warnings`.
Strings other_names(const Strings& files, const Strings& roots, Strings& warnings);

}  // namespace keepup
