// Converts the paths and hosts in another tool's settings, which is the part of an import that all tools share.
#pragma once

#include "base/caller.h"
#include "import/import.h"

namespace keepup {

// Gathers the paths and hosts that the settings open and close, and writes them into a profile that allows no more and
// that can run on this machine. `setting` is the other tool's name for each, for the notes.
class ImportedFence {
 public:
  ImportedFence(Imported& result, const ImportTarget& target)
      : result_(result), target_(target), caller_(target.caller) {}

  // Paths are written as in a profile: absolute, from `~`, or from the workspace.
  void allow_writes(const std::string& setting, const std::string& written);
  void allow_reads(const std::string& written);
  void restrict_writes(const std::string& setting, const std::string& written, Effect effect);
  void hide(const std::string& setting, const std::string& written);
  void add_host(const std::string& setting, const std::string& host, Effect effect);

  // True once `allow_writes` has been given the workspace.
  bool opens_workspace() const { return opens_workspace_; }
  // Call it last. With `read_only`, nothing that was allowed is written to.
  void finish(bool read_only);

 private:
  struct Named {
    std::string setting;
    std::string path;
  };

  std::string absolute(const std::string& path) const;
  std::string as_glob(const std::string& setting, const std::string& written);
  void finish_hidden();
  // The first restriction that a read-only mount could not hold; null if there is none.
  const Named* unmountable(const Strings& writable) const;

  Imported& result_;
  const ImportTarget& target_;
  const Caller& caller_;
  bool opens_workspace_ = false;
  bool reads_workspace_ = false;
  Strings folders_;
  std::vector<Named> hidden_;
  std::vector<Named> restricted_;
};

}  // namespace keepup
