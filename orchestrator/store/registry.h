// Says to any process which daemons and sandboxes are alive. Each daemon has a folder under the state folder and holds
// a lock on it, which the kernel drops however the daemon ends.
#pragma once

#include "base/fd.h"
#include "plan/description.h"

namespace keepup {

struct LiveSandbox {
  SandboxSummary summary;
  std::string workspace;
  std::string container_id;
  std::string job;      // the CI job that it belongs to, if any
  std::string started;  // in ISO 8601
  std::string command;  // without secrets; empty for a named sandbox
};

class DaemonFolder {
 public:
  // Also deletes the folders of daemons that have died.
  explicit DaemonFolder(const std::string& state_folder);
  DaemonFolder(const DaemonFolder&) = delete;
  DaemonFolder& operator=(const DaemonFolder&) = delete;
  ~DaemonFolder();

  const std::string& id() const { return id_; }
  const std::string& path() const { return path_; }

  void announce(const LiveSandbox& sandbox) const;
  void withdraw(const std::string& sandbox) const;

 private:
  std::string id_;
  std::string path_;
  Fd lock_;
};

bool is_live_daemon(const std::string& state_folder, const std::string& daemon);
// With `job`, only those of that CI job.
std::vector<LiveSandbox> live_sandboxes(const std::string& state_folder, const std::string& job = {});
// The index of the innermost of `workspaces` that holds `folder`. It chooses between sandboxes of the same name.
std::optional<std::size_t> own_project(const Strings& workspaces, const std::string& folder);
bool is_live_sandbox(const std::string& state_folder, const std::string& sandbox);

}  // namespace keepup
