// The guest's side of a sync: it writes what the daemon sends, and says what has changed since.
#pragma once

#include <deque>
#include <mutex>
#include <set>

#include "sync/content_cache.h"
#include "sync/stream.h"
#include "sync/tree_filler.h"
#include "tree/tree_index.h"

namespace keepup::sync {

class Server {
 public:
  struct Root {
    std::string folder;
    bool comes_back = false;
  };

  // With no `cache`, every content is sent.
  Server(Fd socket, const std::vector<Root>& roots, Fd cache);

  // Returns when the stream has ended.
  void serve();

  // Call it, from any thread, before the first command: no command may change what a later sandbox is given.
  void close_cache();

 private:
  struct Copy {
    Root root;
    TreeIndex index{{}};
    std::set<std::string> unreported;
    // Between two commits.
    std::optional<TreeFiller> filler;
    std::set<std::string> put;
  };

  void answer(const Offer& offer);
  void answer(const Put& put);
  void answer(const Commit& commit);
  void answer(const List& list);
  void answer(const Fetch& fetch);
  void write(const Put& put, bool& has_read_content);
  static void look_for_changes(Copy& copy, TreeIndex::Links links);

  Stream stream_;
  std::deque<Copy> copies_;
  std::mutex cache_mutex_;
  std::optional<ContentCache> cache_;
  std::string failure_;  // the first since the last commit
};

}  // namespace keepup::sync
