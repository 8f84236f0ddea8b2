#pragma once

#include "base/fd.h"
#include "profile/host/git.h"

// Whether a sensitive file is tracked decides its fence, and a sandbox can write git's index. So a ledger in the state
// folder says which entries arrived while one could, and those do not count.
namespace keepup {

bool is_dotenv_name(std::string_view name);

// The tracked files among `protected_paths` and the work tree's .env files, less those that a sandbox may have added.
// Empty when git cannot tell, which leaves every file guarded.
GitIndex trusted_index(const std::string& work_tree, const GitLayout& layout, const Strings& protected_paths,
                       const Site& site);

// The sensitive files that sandboxes added to the index, as far as the ledger knows. Empty while one may add more.
Strings added_by_sandboxes(const Site& site);
// Removing this file accepts them all as tracked.
std::string index_ledger_path(const Site& site);

// Lasts from before a sandbox first writes a work tree's index until nothing in it runs. If the daemon dies meanwhile,
// the ledger stays open, and every new entry is distrusted until the next watch closes it.
class IndexWatch {
 public:
  // Throws when the ledger cannot be written; the index must then not be written either.
  IndexWatch(std::string work_tree, Strings protected_paths, const Site& site);
  IndexWatch(const IndexWatch&) = delete;
  IndexWatch& operator=(const IndexWatch&) = delete;
  ~IndexWatch();

  // The entries that have appeared since the last call.
  Strings take_added();

 private:
  void close();

  std::string work_tree_;
  Strings paths_;
  std::string folder_;
  GitIndex seen_;
  Fd watching_;
};

}  // namespace keepup
