// Reads and fills a folder that an agent keeps. A sandbox may be changing it meanwhile, so no symlink in it is
// followed, and each entry is built elsewhere and moved in whole.
#pragma once

#include <functional>

#include "base/fd.h"
#include "host/facts.h"

namespace keepup::agents {

// An entry is a name at the top, or one folder down.
class KeptFolder {
 public:
  // Makes the folder if need be. `scratch` is a folder beside it that no sandbox sees, and nobody else is using.
  KeptFolder(const std::string& path, std::string scratch, Identity user);

  bool has(const std::string& entry) const;
  // Nothing for what is missing, is not a regular file, or is larger than `limit`.
  std::optional<std::string> read(const std::string& name, std::size_t limit) const;

  void write(const std::string& name, std::string_view content) const;
  // Replaces the entry with what `build` makes at the path that it is given.
  void replace(const std::string& entry, const std::function<void(const std::string& path)>& build) const;
  void remove(const std::string& entry) const;

 private:
  // No descriptor if the folder that holds the entry is missing, or is not a folder.
  Fd parent(const std::string& entry) const;

  Fd folder_;
  std::string scratch_;
  Identity user_;
};

// Keeps other threads and daemons out of a folder of keepup's own, which is made if need be, until it is closed.
Fd lock_folder(const std::string& path);

}  // namespace keepup::agents
