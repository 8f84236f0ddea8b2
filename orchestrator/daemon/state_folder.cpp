#include "daemon/state_folder.h"

namespace keepup {

Database& StateFolder::database() {
  const std::lock_guard lock(mutex_);
  const std::string path = child_of(path_, "keepup.db");
  // A database that was deleted or replaced is opened afresh, or records would go to a file that nobody can read.
  if (databases_.empty() || !best_effort::file_info(path).value_or(FileInfo{}).same_file(database_file_)) {
    databases_.emplace_back(path_, Database::Missing::create);
    database_file_ = best_effort::file_info(path).value_or(FileInfo{});
  }
  return databases_.back();
}

DaemonFolder& StateFolder::own_folder() {
  const std::lock_guard lock(mutex_);
  if (!own_folder_) own_folder_ = std::make_unique<DaemonFolder>(path_);
  return *own_folder_;
}

Owner StateFolder::owner() { return {path_, own_folder().id(), HostPath(own_folder().path())}; }

}  // namespace keepup
