#pragma once

#include "plan/plan.h"

namespace keepup {

// The folder on the host that holds one sandbox's link socket, generated /etc files and masks.
class Staging {
 public:
  Staging(std::string folder, const SandboxPlan& plan);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  // The only part that the sandbox sees as a folder.
  std::string link_folder() const;
  // What is really mounted for a planned mount.
  std::string source_of(const Mount& mount) const;
  const std::string& user_name() const { return user_name_; }
  // Each generated file by its path inside.
  const std::map<std::string, std::string>& etc_files() const { return etc_files_; }

 private:
  void generate(const std::string& name, const std::string& content);

  std::string folder_;
  std::string user_name_;
  std::map<std::string, std::string> etc_files_;
};

}  // namespace keepup
