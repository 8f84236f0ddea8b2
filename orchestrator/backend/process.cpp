#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "backend/backend.h"
#include "backend/backend_cache.h"  // declares this back end
#include "backend/cgroups.h"
#include "backend/detached_mounts.h"
#include "backend/local_instance.h"
#include "backend/runtime_folder.h"
#include "base/path.h"
#include "base/subprocess.h"

namespace keepup {
namespace {

// bubblewrap works through its options in order, so a folder has to come before what is mounted beneath it.
class BwrapLine {
 public:
  BwrapLine(const SandboxPlan& plan, const RuntimeFolder& runtime, const Cgroups& cgroups) {
    add({"--unshare-pid", "--unshare-ipc", "--unshare-uts", "--as-pid-1", "--hostname", sandbox_hostname, "--cap-drop",
         "ALL"});
    if (plan.network != NetworkNamespace::shared && plan.network != NetworkNamespace::joined) add({"--unshare-net"});
    // As any other user the guest would lose its hold on the network namespace. It takes the caller's id itself.
    if (!may_mount()) add({"--unshare-user", "--uid", "0", "--gid", "0"});
    for (const std::string& name : guest_capabilities(plan, true)) add({"--cap-add", cat("CAP_", name)});

    add({"--proc", "/proc", "--dev", "/dev"});
    add_tmpfs({GuestPath("/dev/shm"), "1777", plan.profile.limits.shm});
    for (const PrivateFolder& folder : plan.private_folders) add_tmpfs(folder);
    add_skeleton(plan, runtime);
    std::vector<Bind> binds;
    if (const HostPath processors("/sys/devices/system/cpu"); best_effort::exists(processors))
      binds.push_back({processors, same_path_inside(processors)});
    for (const auto& [inside, folder] : cgroups.folders()) binds.push_back({HostPath(folder), GuestPath(inside)});
    append_all(binds, runtime.binds(plan));
    add_binds(std::move(binds));
    add({"--chdir", "/", "--", wire::guest_program});
  }

  Strings words;
  std::vector<DetachedMount> left_to_guest;

 private:
  void add_binds(std::vector<Bind> binds) {
    const auto rest = std::stable_partition(binds.begin(), binds.end(), [](const Bind& bind) {
      return bind.guest_path.str() == wire::guest_program || bind.guest_path.str() == wire::guest_folder;
    });
    left_to_guest = detach_mounts({rest, binds.end()});
    if (!left_to_guest.empty()) binds.erase(rest, binds.end());
    for (const auto& [host_path, guest_path, access] : binds) {
      add_parent(guest_path);
      add({access == Access::read_only ? "--ro-bind" : "--bind", host_path, guest_path.str()});
    }
    // Like bubblewrap, the guest has to reach a mount point in a folder that is closed to root.
    add(left_to_guest.empty() ? Strings{"--remount-ro", "/dev", "--remount-ro", "/"}
                              : Strings{"--cap-add", "CAP_DAC_OVERRIDE"});
  }

  void add(const Strings& more) { words.insert(words.end(), more.begin(), more.end()); }

  // Left to itself, bubblewrap makes the folders on the way such that only their owner can enter.
  void add_parent(const GuestPath& path) {
    if (!path.parent().is_root()) add({"--dir", path.parent().str()});
  }

  void add_tmpfs(const PrivateFolder& folder) {
    add_parent(folder.path);
    if (folder.size > 0) add({"--size", cat(folder.size)});
    add({"--perms", folder.mode, "--tmpfs", folder.path.str()});
  }

  // Makes the folders and symlinks that, under an engine, come from the host image.
  void add_skeleton(const SandboxPlan& plan, const RuntimeFolder& runtime) {
    if (plan.fence.is_boundary()) add({"--dir", "/etc", "--dir", "/run", "--dir", "/var/tmp"});
    for (const auto& [path, target] : runtime.links(plan)) {
      if (path.parent() != GuestPath("/etc")) add_parent(path);
      add({"--symlink", target, path.str()});
    }
  }
};

std::string cgroup_prefix(const Owner& owner) { return cat("keepup.", owner.state_label(), '.'); }

class ProcessInstance : public LocalInstance {
 public:
  ProcessInstance(std::string bwrap, std::string name, const Owner& owner)
      : LocalInstance(owner.folder.child(name)),
        bwrap_(std::move(bwrap)),
        name_(std::move(name)),
        cgroup_name_(cat(cgroup_prefix(owner), owner.daemon, '.', name_)) {}

  // The guest is in bubblewrap's process group, and its death is that of everything inside.
  ~ProcessInstance() override {
    if (pid_ <= 0) return;
    for (int tries = 0; tries < 200 && !has_exited(); ++tries) usleep(1000);
    ::kill(-pid_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  }

  void launch(const SandboxPlan& plan, const Image& /*image*/, const RuntimeFolder& runtime,
              int /*listener*/) override {
    BwrapLine line(plan, runtime, cgroups_.emplace(cgroup_name_, plan.profile.limits));
    mounts_ = std::move(line.left_to_guest);
    Strings argv = std::move(line.words);
    argv.insert(argv.begin(), bwrap_);
    if (plan.network == NetworkNamespace::joined) argv = joining(plan.joined_network, std::move(argv));
    pid_ = start_process({.argv = std::move(argv)}, {messages_.get(), messages_.get(), messages_.get()});
  }

  std::string id() const override { return name_; }

  std::string network_handle() const override { return cat("/proc/", guest_pid(), "/ns/net"); }

  void require_running() const override {
    if (!has_exited()) return;
    const std::string remedy = setup_remedy();
    throw Error(
        cat("bubblewrap could not make the sandbox: ", trim(best_effort::read_file(proc_path(messages_.get())))),
        !remedy.empty()
            ? remedy
            : "it needs version 0.8 and leave to make user namespaces; a container must allow that in its seccomp "
              "and AppArmor profiles");
  }

  // Ubuntu restricts user namespaces since 23.10. AppArmor's own profile for bubblewrap lets it make them, and then
  // denies the guest its capabilities.
  std::string setup_remedy() const override {
    const bool restricted =
        best_effort::read_file("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").starts_with('1') &&
        !best_effort::read_file("/proc/self/attr/current").starts_with("keepupd");
    if (may_mount() ||
        !(restricted || best_effort::read_file(cat("/proc/", pid_, "/attr/current")).starts_with("bwrap")))
      return {};
    return cat("AppArmor restricts user namespaces here; load keepup's profile as the top of ",
               parent_of(programs_folder()), "/share/keepup/apparmor/keepup says (ci/apparmor/keepup in the sources)");
  }

  std::vector<DetachedMount> take_mounts() override { return std::exchange(mounts_, {}); }
  std::vector<int> cgroup_procs_files() const override { return cgroups_->procs_files(); }
  bool ran_out_of_memory() const override { return cgroups_->ran_out_of_memory(); }

  // bubblewrap's own death would not show that those inside are gone.
  void kill_from_outside() override {
    ::kill(-pid_, SIGKILL);
    throw Error("they were killed, and have not been seen to end");
  }

 private:
  // bubblewrap cannot join a network namespace, so it is started in it. An ordinary user has the right to enter only
  // from within the user namespace that owns it.
  Strings joining(const std::string& handle, Strings bwrap) {
    Strings argv{find_system_program("nsenter")};
    if (argv.front().empty()) throw Error("nsenter is not installed", "install the package util-linux");
    network_ = Fd(open(handle.c_str(), O_RDONLY | O_CLOEXEC));
    if (network_ && !may_mount()) network_owner_ = Fd(ioctl(network_.get(), NS_GET_USERNS));
    if (!network_ || (!may_mount() && !network_owner_)) throw system_error("cannot open the sandbox's network");
    if (network_owner_) append_all(argv, {cat("--user=", shared_path(network_owner_.get())), "--preserve-credentials"});
    append_all(argv, {cat("--net=", shared_path(network_.get())), "--"});
    append_all(argv, std::move(bwrap));
    return argv;
  }

  // bubblewrap is not reaped here, so that its id cannot pass to another process.
  bool has_exited() const {
    siginfo_t info{};
    return waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
  }

  std::string bwrap_;
  std::string name_;
  std::string cgroup_name_;
  Fd messages_ = memory_file("");
  std::optional<Cgroups> cgroups_;
  std::vector<DetachedMount> mounts_;
  Fd network_;
  Fd network_owner_;
  pid_t pid_ = 0;
};

class ProcessBackend : public Backend {
 public:
  ProcessBackend() {
    if (bwrap_.empty())
      throw Error("the process back end needs bubblewrap, and bwrap is not installed",
                  "install the package bubblewrap");
  }

  std::string key() const override { return "process"; }

  wire::EngineDescription describe() const override {
    const std::string version(trim(capture({.argv = {bwrap_, "--version"}}).out));
    return {.name = "bubblewrap", .version = version.substr(version.find(' ') + 1), .is_rootless = !may_mount()};
  }

  Image obtain_image(const SandboxPlan& /*plan*/, const Caller& /*caller*/,
                     const Progress& /*progress*/) const override {
    return {host_image};
  }

  std::unique_ptr<Instance> make_instance(const std::string& name, const Owner& owner,
                                          bool /*is_remote*/) const override {
    return std::make_unique<ProcessInstance>(bwrap_, name, owner);
  }

  // A guest ends when its daemon does, so only its cgroups are left.
  void remove_leftovers(const Owner& owner, const IsLive& is_live) const override {
    const std::string prefix = cgroup_prefix(owner);
    Cgroups::remove_if([&](const std::string& name) {
      return name.starts_with(prefix) &&
             !is_live(name.substr(prefix.size(), name.find('.', prefix.size()) - prefix.size()));
    });
  }

 private:
  const std::string bwrap_ = find_system_program("bwrap");
};

}  // namespace

std::shared_ptr<const Backend> process_backend() { return std::make_shared<ProcessBackend>(); }

}  // namespace keepup
