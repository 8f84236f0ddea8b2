// A session looks after one sandbox that is in use. It reads the guest's reports, and hands each to a broker with the
// gate of the command that caused it. Thread-safe.
#pragma once

#include "backend/running_sandbox.h"
#include "base/first_times.h"
#include "daemon/client.h"
#include "daemon/edit_steps.h"
#include "daemon/project/services.h"
#include "daemon/sandbox_spec.h"
#include "network/network_broker.h"
#include "network/publisher.h"
#include "workspace/cache_watch.h"
#include "workspace/masks.h"
#include "workspace/setup/kept_lease.h"
#include "writes/write_broker.h"

namespace keepup {

class RemoteWorkspace;

class SandboxSession {
 public:
  static constexpr const char* link_closed = "its container was stopped, or the engine went away";

  // `gate` is that of the `run` or `up` that made it. It takes the crossings that no running command accounts for.
  SandboxSession(SandboxSpec spec, std::unique_ptr<RunningSandbox> container, std::shared_ptr<Gate> gate,
                 Publisher::Listeners listeners, Database& database, HistorySetup history, KeptLease kept);
  SandboxSession(const SandboxSession&) = delete;
  SandboxSession& operator=(const SandboxSession&) = delete;
  ~SandboxSession();

  const SandboxSpec& spec() const { return spec_; }
  const RunningSandbox& container() const { return *container_; }
  Gate& own_gate() const { return *own_gate_; }
  NetworkBroker& network() { return network_; }
  WriteBroker& writes() { return writes_; }
  Workspace& workspace() { return *workspace_; }
  // Null unless the sandbox is on another machine.
  RemoteWorkspace* remote() const { return remote_; }
  EditSteps& edits() { return edits_; }
  // True once a command has been started without a watch on the programs that it runs.
  bool has_unwatched_programs() const { return unwatched_programs_; }

  // Returns once they are ready. Throws if one fails, and `close` then gives its last lines.
  void start_services(std::shared_ptr<const Backend> backend, Owner owner, Progress progress);

  std::uint64_t new_command_number() { return ++commands_; }
  // What becomes of the command is posted to the client.
  void start(wire::Start start, const std::vector<Fd>& streams, const std::shared_ptr<Client>& client,
             const std::shared_ptr<Gate>& gate);
  void signal(std::uint64_t command, wire::Signal signal);
  void discard(const std::vector<Fd>& pipes);
  void forget(std::uint64_t command);

  // Kills the guest, which kills everything inside. Running commands are told `why`.
  void abandon(const std::string& why);
  // As `abandon`, for a sandbox that is ended on purpose: the guest first says what has been written.
  void take_down(const std::string& why);
  // Abandons the sandbox, and gives false, if a hidden file may have become readable, or a private directory's mount
  // has dropped. A running container cannot be given a new mount.
  bool check_masks();
  // The warnings that are given once in this sandbox's life.
  FirstTimes& warnings() { return warnings_; }
  // Ends all activity from outside, so that the log and the workspace are final. The first call gives lines to show.
  // The container is removed on destruction.
  Strings close();

  // For after `close`: true if what it left in keepup's state is whole, and nothing in it can run again to change that.
  bool is_settled() const { return is_settled_; }

  // Empty while it is alive.
  std::string why_lost() const;
  // As `why_lost`, but waits for the engine's word on a link that has just closed.
  std::string await_why_lost() const;
  // How long no command has been running.
  Clock::duration idle_for() const;

 private:
  struct Running {
    std::shared_ptr<Client> client;
    std::shared_ptr<Gate> gate;
  };

  std::unique_ptr<Workspace> make_workspace(HistorySetup history);
  void watch_sizes();
  void read_guest();
  void on_connection(const wire::Connection& connection, Fd socket);
  void dispatch(wire::Received<wire::FromGuest> received);
  template <class Change>
  void post(std::uint64_t command, Change change);
  // Runs `work` on a thread to decide a held system call. Its `bytes` count against a limit, past which the call fails.
  void hold(std::uint64_t request, std::size_t bytes, std::function<void()> work);
  // The command's gate while it runs, else the sandbox's own. Command 0 stands for the newest that is running.
  std::shared_ptr<Gate> gate_of(std::uint64_t command) const;
  // Gives `gate`. If it is a named sandbox's own, it is first brought up to date with the policy files.
  std::shared_ptr<Gate> refreshed(std::shared_ptr<Gate> gate);

  const SandboxSpec spec_;
  KeptLease kept_;
  const std::map<std::string, FileInfo> mount_points_ = private_mount_points(spec_.plan.fence);
  const std::shared_ptr<RunningSandbox> container_;
  std::shared_ptr<Gate> own_gate_;
  const std::shared_ptr<DenialFile> denials_;
  Database& database_;

  mutable std::mutex mutex_;
  std::map<std::uint64_t, Running> running_;
  std::atomic<std::uint64_t> commands_ = 0;
  Clock::time_point last_used_ = Clock::now();
  std::string lost_;
  mutable std::mutex finding_cause_;
  FirstTimes warnings_;
  std::atomic<bool> unwatched_programs_ = false;
  std::mutex policy_mutex_;
  std::string policy_state_;
  WriteReports write_reports_;
  RemoteWorkspace* remote_ = nullptr;
  const std::unique_ptr<Workspace> workspace_;

  EditSteps edits_{*workspace_, spec_.plan.workspace};
  WriteBroker writes_;

  NetworkBroker network_;
  Publisher publisher_;
  std::atomic<std::size_t> held_bytes_ = 0;
  Workers held_calls_{1024};
  std::map<std::string, CacheWatch> size_watches_;  // by what is said of the folder when it has been emptied
  std::thread reader_;
  std::once_flag closing_;
  std::atomic<bool> is_settled_ = false;
  std::unique_ptr<Services> services_;
};

}  // namespace keepup
