// Keeps the sandboxes that this daemon has up, and their names. Each project has names of its own. Thread-safe.
#pragma once

#include "daemon/sandbox_session.h"
#include "daemon/state_folder.h"

namespace keepup {

class SandboxRegistry {
 public:
  struct Found {
    std::shared_ptr<SandboxSession> sandbox;
    std::string notice;  // for the user, when the sandbox is another project's
  };

  explicit SandboxRegistry(StateFolder& state) : state_(state) {}

  // Throws when the name is taken.
  void reserve_name(const std::string& workspace, const std::string& name);
  // Frees the name unless a sandbox has come up under it.
  void release_unused_name(const std::string& workspace, const std::string& name);
  // `shown` is what other processes see of it. Throws once the daemon is stopping.
  void add(const std::shared_ptr<SandboxSession>& sandbox, const LiveSandbox& shown);

  // The sandbox of that name in the project that holds `folder`; failing that and unless `only_own`, the only one
  // elsewhere. Throws when there is none.
  Found find(const std::string& name, const std::string& folder, bool only_own) const;
  Found find(const wire::Launch& launch) const;
  // Held while a conversation's sandbox is looked for and, if need be, made.
  std::unique_lock<std::mutex> turn_to_open(const std::string& name);
  // True when a conversation has a sandbox of this name. One that was lost, or `has_lost_a_guard`, is retired first.
  bool has_live(const std::string& name, bool has_lost_a_guard);
  // The sandboxes of conversations whose names start so.
  std::vector<std::shared_ptr<SandboxSession>> of_conversation(const std::string& prefix) const;

  bool empty() const { return all().empty(); }

  // Closes the sandbox and, for a named one, logs its end. Gives the lines to show.
  Strings retire(const std::shared_ptr<SandboxSession>& sandbox, const std::string& why);
  // Retires the named sandboxes that have been idle for too long or whose agent has ended, and ends those whose masks
  // have dropped.
  void check_named();
  // Ends every sandbox, and takes no more.
  void shut_down();

 private:
  std::vector<std::shared_ptr<SandboxSession>> all() const;

  StateFolder& state_;
  mutable std::mutex mutex_;
  std::set<std::pair<std::string, std::string>> names_;               // workspace and name
  std::map<std::string, std::shared_ptr<SandboxSession>> sandboxes_;  // by id
  bool stopping_ = false;
  std::array<std::mutex, 64> opening_;  // by a name's hash
  Workers retiring_{256};
};

}  // namespace keepup
