// Holds what the daemon keeps open in the state folder: the database, and a folder of its own. Each is opened on first
// use, so that a failure reaches the client whose request caused it. Thread-safe.
#pragma once

#include <list>

#include "backend/backend.h"
#include "store/database.h"
#include "store/registry.h"

namespace keepup {

class StateFolder {
 public:
  explicit StateFolder(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  // The reference lasts as long as this does.
  Database& database();
  DaemonFolder& own_folder();
  Owner owner();

 private:
  const std::string path_;
  std::mutex mutex_;
  std::unique_ptr<DaemonFolder> own_folder_;
  std::list<Database> databases_;  // the last is current; earlier ones were replaced on disk while in use
  FileInfo database_file_;
};

}  // namespace keepup
