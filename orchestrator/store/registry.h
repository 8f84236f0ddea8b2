#pragma once

#include "base/fd.h"
#include "base/json.h"

// Which daemons and sandboxes are alive. Each daemon has a folder under the state folder and holds a lock on it, which
// the kernel drops however the daemon ends.
namespace keepup {

class DaemonFolder {
 public:
  // Also deletes the folders of daemons that have died.
  explicit DaemonFolder(const std::string& state_folder);
  DaemonFolder(const DaemonFolder&) = delete;
  DaemonFolder& operator=(const DaemonFolder&) = delete;
  ~DaemonFolder();

  const std::string& id() const { return id_; }
  const std::string& path() const { return path_; }

  void announce(const std::string& sandbox, const Json& summary) const;
  void withdraw(const std::string& sandbox) const;

 private:
  std::string id_;
  std::string path_;
  Fd lock_;
};

bool is_live_daemon(const std::string& state_folder, const std::string& daemon);
// With `job`, only those of that CI job.
Json::List live_sandboxes(const std::string& state_folder, const std::string& job = {});
// Which of the workspaces that each have a sandbox of some name is that of `folder`: the innermost that holds it.
std::optional<std::size_t> own_project(const Strings& workspaces, const std::string& folder);
bool is_live_sandbox(const std::string& state_folder, const std::string& sandbox);

}  // namespace keepup
