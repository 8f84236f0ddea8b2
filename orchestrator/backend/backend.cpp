#include "backend/backend.h"

#include "base/path.h"
#include "digest/digest.h"

namespace keepup {

std::string Owner::state_label() const {
  const FileInfo state = best_effort::file_info(child_of(state_folder, ".")).value_or(FileInfo{});
  return sha256_hex(cat(state_folder, ' ', state.inode, ' ', state.born_ns)).substr(0, 16);
}

}  // namespace keepup
