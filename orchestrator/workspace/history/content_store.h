// Stores the content of files in a history's database, compressed, and each content once.
#pragma once

#include <unordered_set>

#include "store/database.h"
#include "workspace/history/file_content.h"

namespace keepup {

// The bytes of each id.
using BlobIds = std::unordered_set<std::string>;

class ContentStore {
 public:
  explicit ContentStore(Database& database) : database_(database) {}

  bool holds(const BlobId& id) const;
  // False, with nothing sent, for content that is not held.
  bool read(const BlobId& id, const PieceSink& sink) const;

  BlobId add(std::string_view content);
  // As `read_content`, and stores what is read.
  FileState add(TreeAccess& tree, const std::string& key, const FileState& seen);
  void remove_all_but(const BlobIds& wanted);

 private:
  class Writer;

  Database& database_;
};

}  // namespace keepup
