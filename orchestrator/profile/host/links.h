#pragma once

#include "base/files.h"
#include "profile/source.h"

// A sandbox can remove a symlink that leads to a fenced file, or give a file a second name before it is fenced.
// Neither may open that file to a later run.
namespace keepup {

// A path that was fenced by name, and the real file behind its symlinks.
struct FencedLink {
  bool hidden = false;  // else read-only
  std::string named;
  std::string real;
  std::string note;  // the file that remembers it

  bool is_intact() const;
};

// Remembers one sandbox's links. The note is removed afterwards if each still leads where it did.
class LinkNote {
 public:
  LinkNote(std::vector<FencedLink> links, const Site& site, const std::string& sandbox);
  LinkNote(const LinkNote&) = delete;
  LinkNote& operator=(const LinkNote&) = delete;
  ~LinkNote();

 private:
  std::vector<FencedLink> links_;
  std::string file_;
};

// The noted links that no longer lead to their file, while that file is still there.
std::vector<FencedLink> broken_links(const Site& site);

// Every name beneath `roots` of those `files` that have several, less the names given. When the search has to give up,
// a line is added to `warnings`.
Strings other_names(const Strings& files, const Strings& roots, Strings& warnings);

}  // namespace keepup
