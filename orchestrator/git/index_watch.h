// Remembers which entries of git's index a sandbox may have added, in a file called the ledger. A sensitive file is
// hidden or read-only only while it is untracked, so otherwise `git add .env` in one run would reveal it to the next.
#pragma once

#include "base/caller.h"
#include "base/fd.h"
#include "git/index.h"
#include "git/layout.h"

namespace keepup {

bool is_dotenv_name(std::string_view name);
// True for a .env file whose name says that it holds no secrets, as .env.example does.
bool is_dotenv_template(std::string_view path);

// The tracked files among `protected_paths` and the work tree's .env files, less those that a sandbox may have added.
// Empty when git cannot tell, so that every file counts as untracked and stays hidden or read-only.
GitIndex trusted_index(const std::string& work_tree, const GitLayout& layout, const Strings& protected_paths,
                       const Caller& caller);

// The sensitive files that the ledger says sandboxes added to the index. Empty while a sandbox may still add more.
Strings added_by_sandboxes(const Caller& caller);
// The ledger's path. Removing the file accepts all that sandboxes added as tracked.
std::string index_ledger_path(const Caller& caller);

// Keeps the ledger open from before a sandbox first writes the index until nothing in the sandbox runs. If the daemon
// dies meanwhile, the ledger stays open, and every new entry is distrusted until the next IndexWatch closes it.
class IndexWatch {
 public:
  // Throws when the ledger cannot be written; the index must then not be written either.
  IndexWatch(std::string work_tree, Strings protected_paths, const Caller& caller);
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
