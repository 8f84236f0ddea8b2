// Gives the content of a file's state, from wherever a history has it: its database, a kept file, or a pack.
#pragma once

#include "workspace/history/kept_files.h"
#include "workspace/history/pack_reader.h"

namespace keepup {

class Contents {
 public:
  // `live_packs` gives the indexes of the repository's own packs that may be read.
  Contents(Database& database, const std::string& folder, std::function<Strings()> live_packs);

  ContentStore stored;
  KeptFiles kept;

  // True also for a state that has no content.
  bool can_read(const FileState& state);
  // These throw unless `can_read`.
  void read(const FileState& state, const PieceSink& sink);
  std::string read(const FileState& state);
  void write_to(const FileState& state, int file);

  // The repository's packs and the kept ones together.
  const PackReader& packs();
  // Call it when either have changed.
  void forget_packs() { packs_.reset(); }

  // Removes all content but that with the `wanted` ids. Those that are `borrowed` may be in a pack alone.
  void remove_all_but(const BlobIds& wanted, const std::vector<BlobId>& borrowed);

 private:
  std::function<Strings()> live_packs_;
  std::optional<PackReader> packs_;
};

}  // namespace keepup
