#pragma once

#include "profile/import/import.h"

namespace keepup {

// Gathers the paths and hosts that another tool's settings open and close, and writes them into a profile that is no
// wider and that starts here. `setting` is the source's name for each, for the notes.
class ImportedFence {
 public:
  ImportedFence(Imported& result, const Site& site) : result_(result), site_(site) {}

  // Paths are written as in a profile: absolute, from `~`, or from the workspace.
  void allow_writes(const std::string& setting, const std::string& written);
  void allow_reads(const std::string& written);
  void restrict_writes(const std::string& setting, const std::string& written, Decision decision);
  void hide(const std::string& setting, const std::string& written);
  void add_host(const std::string& setting, const std::string& host, Decision decision);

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
  const Site& site_;
  bool opens_workspace_ = false;
  bool reads_workspace_ = false;
  Strings folders_;
  std::vector<Named> hidden_;
  std::vector<Named> restricted_;
};

}  // namespace keepup
