#pragma once

#include "daemon/sandbox.h"
#include "daemon/spares.h"
#include "store/registry.h"

namespace keepup {

// To the daemon's own diagnostics.
void log_failure(const std::string& doing, const std::exception& error);

// What requests share. Thread-safe.
class Daemon {
 public:
  explicit Daemon(std::string state_folder) : state_folder_(std::move(state_folder)) {}
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  // Opened on first use, so that a failure reaches the client that caused it.
  Database& database();
  Owner owner();
  // The profile's back end. An engine's API version is agreed once; `refresh` does it again, after a failure that a
  // changed engine could explain.
  std::shared_ptr<const Backend> backend(const Configuration& config, bool refresh);
  // A gate whose questions go to the client, and that stops holding when the daemon stops.
  std::shared_ptr<Gate> open_gate(GateSettings settings, const std::shared_ptr<Client>& client, bool can_prompt);
  // Removes what dead daemons left on this back end, in the background, the first time it is called; and after
  // that, what this one failed to remove.
  void sweep(const std::shared_ptr<const Backend>& backend);

  // True the first time that it is asked about `subject`.
  bool first_warning(const std::string& subject);

  // Each project has names of its own. Throws when the name is taken.
  void reserve_name(const std::string& workspace, const std::string& name);
  // Frees the name unless a sandbox has come up under it.
  void release_unused_name(const std::string& workspace, const std::string& name);
  void add(const std::shared_ptr<Sandbox>& sandbox, const Json& summary);

  struct Found {
    std::shared_ptr<Sandbox> sandbox;
    std::string notice;  // for the user, when the sandbox is another project's
  };
  // The sandbox of that name in the project that holds `folder`; failing that and unless `only_own`, the only one
  // elsewhere. Throws when there is none.
  Found find(const std::string& name, const std::string& folder, bool only_own);
  Found find(const wire::Launch& launch);
  // Closes the sandbox and, for a named one, logs its end. Gives the lines to show.
  Strings retire(const std::shared_ptr<Sandbox>& sandbox, const std::string& why);

  void expire_idle();
  bool holds_sandboxes();
  // Keeps the client waiting until the daemon is gone.
  void request_stop(std::shared_ptr<Client> client);
  void shut_down();

  Event stop_requested;
  Spares& spares() { return spares_; }

 private:
  DaemonFolder& folder();
  void retry_removals();
  std::vector<std::shared_ptr<Sandbox>> all_sandboxes();

  std::string state_folder_;
  std::recursive_mutex mutex_;
  std::vector<std::shared_ptr<Client>> stoppers_;
  std::unique_ptr<DaemonFolder> folder_;
  std::list<Database> databases_;  // the last is current; earlier ones were replaced on disk while in use
  FileInfo database_file_;
  std::map<std::string, std::shared_ptr<const Backend>> engines_;
  std::set<std::string> swept_;
  Clock::time_point next_retry_;
  std::set<std::string> warned_;
  std::set<std::pair<std::string, std::string>> names_;  // workspace and name
  std::map<std::string, std::shared_ptr<Sandbox>> sandboxes_;
  std::vector<std::weak_ptr<Gate>> gates_;
  bool stopping_ = false;
  Spares spares_;
  Workers background_{256};
};

}  // namespace keepup
