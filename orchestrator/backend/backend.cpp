#include "backend/backend.h"

#include "base/path.h"
#include "digest/digest.h"

namespace keepup {

BlindEngine::BlindEngine(const std::string& symptom)
    : Error(cat("an engine that cannot see this machine's files (", symptom, ")")) {}

Labels Owner::labels() const { return {{"keepup.state", state_label()}, {daemon_label, daemon}}; }

std::string Owner::selector() const { return cat("keepup.state=", state_label()); }

std::string Owner::state_label() const {
  const FileInfo state = best_effort::file_info(child_of(state_folder, ".")).value_or(FileInfo{});
  return sha256_hex(cat(state_folder, ' ', state.inode, ' ', state.born_ns)).substr(0, 16);
}

}  // namespace keepup
