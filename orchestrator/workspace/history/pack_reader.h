// Reads the content of files from git's packs.
#pragma once

#include <memory>

#include "base/text.h"
#include "digest/digest.h"

struct git_odb;

namespace keepup {

class PackReader {
 public:
  // Takes the path of each pack's index. One that cannot be opened, as for SHA-256, holds nothing.
  explicit PackReader(const Strings& indexes);

  bool empty() const { return !packs_; }
  // By the index's word.
  bool has(const BlobId& id) const;
  // Nothing unless the bytes are there, and hash to the id.
  std::optional<std::string> read(const BlobId& id) const;

 private:
  std::shared_ptr<git_odb> packs_;  // null when there are none
};

}  // namespace keepup
