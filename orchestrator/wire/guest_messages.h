// Defines the messages between keepupd and keepup-guest, the first process in a sandbox. Once a command has started,
// nothing from the guest is trusted, since the command may have taken it over.
#pragma once

#include <variant>

#include "base/text.h"
#include "wire/channel.h"
#include "wire/common_messages.h"

namespace keepup::wire {

constexpr const char* guest_folder = "/.keepup";
constexpr const char* guest_program = "/.keepup-guest";
constexpr const char* kept_home = "/.keepup-home";  // what a set-up left in the home folder
constexpr const char* link_name = "link";
constexpr const char* denials_name = "denials.jsonl";  // in `guest_folder`
constexpr const char* resolver_address = "127.0.0.53";

// On another machine, the guest writes each copy of a host's folder here. Commands have it at its own path, read-only
// if it is to be. The first is `guest_folder`.
constexpr const char* copies_folder = "/.keepup-files";
inline std::string copy_folder(std::size_t root) { return cat(copies_folder, '/', root); }
constexpr const char* boot_folder = "/.keepup-boot";  // in a pod's helper container
constexpr const char* content_cache = "/.keepup-cache/contents";

// The guest's exit statuses when it cannot connect to its link.
constexpr int link_forbidden = 113;
constexpr int link_missing = 102;
constexpr int link_dead = 111;  // as a socket is that a virtual machine sees through a shared folder

// Why the kernel says EBUSY to a guest that wants to hold system calls.
constexpr const char* listener_is_taken =
    "another program already holds the one seccomp listener that a process can have (WSL2 does so in mirrored "
    "networking mode)";

// What the guest does with a connection that would leave the sandbox.
enum class Outbound : std::uint8_t { untouched, refuse, hand_over };

// A file or symlink to put in the private home folder or /tmp.
struct HomeEntry {
  std::string path;
  std::string content;
  bool is_link = false;
  bool makes_target = false;  // the link leads to a folder, which is made if it is missing
  bool is_executable = false;
  auto fields() { return std::tie(path, content, is_link, makes_target, is_executable); }
};

// The number that one of the guest's watched calls has on an architecture.
struct CallNumber {
  std::uint32_t architecture = 0;
  std::int32_t number = 0;
  std::uint8_t call = 0;  // its index in `watched_calls()`
  bool is_native = true;  // false for a 32-bit program on a 64-bit machine
  auto fields() { return std::tie(architecture, number, call, is_native); }
};

// Compiled seccomp filters. An empty one is not installed.
struct Filters {
  std::string hardening;         // for the guest and all that it starts
  std::string holding;           // for a command
  std::string holding_programs;  // for a command under rules about programs
  std::string refusing;          // in place of `holding`, where no call can be held and none has to be
  std::vector<CallNumber> numbers;
  std::string no_network;  // on top of `hardening`, where the guest cannot close the network itself
  auto fields() { return std::tie(hardening, holding, holding_programs, refusing, numbers, no_network); }
};

// Comes with a detached mount for the guest to attach. Only these come before `Setup`.
struct Attach {
  std::string path;
  auto fields() { return std::tie(path); }
};

// Tells a new guest how to set up. It carries the cgroup.procs files, if the guest has to enter its cgroups itself.
struct Setup {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::vector<std::uint32_t> groups;
  bool fenced = true;  // false under full-access
  Outbound outbound = Outbound::refuse;
  std::vector<std::uint16_t> served_ports;  // loopback ports whose connections go to the daemon
  std::vector<HomeEntry> home;
  Strings mount_points;
  Strings sealed_folders;  // parents of mounts, made read-only because a write there would be lost
  Strings opened_folders;  // parents of mounts in the home folder, where programs expect to write
  std::string home_folder;
  std::uint32_t daemon_uid = 0;
  bool has_engine = true;      // without one, the guest does some of an engine's hardening itself
  std::int64_t most_pids = 0;  // for when there is neither an engine nor a cgroup
  bool other_runtime = false;  // not the default runtime, so reporting refused connections may not work
  bool probe = false;          // report the missing features and exit
  Filters filters;
  bool serves_agent = false;  // listen as an ssh agent
  bool links_kept_home = false;
  bool keeps_user = false;  // and the few capabilities that the engine gave it, as a service's image needs
  // The rest is for a guest on another machine.
  bool is_remote = false;
  std::vector<std::uint8_t> copies;  // for each, whether its changes come back
  bool has_cache = false;
  bool is_unprivileged = false;  // it is the user from the start, and a filter is what closes the network
  auto fields() {
    return std::tie(uid, gid, groups, fenced, outbound, served_ports, home, mount_points, sealed_folders,
                    opened_folders, home_folder, daemon_uid, has_engine, most_pids, other_runtime, probe, filters,
                    serves_agent, links_kept_home, keeps_user, is_remote, copies, has_cache, is_unprivileged);
  }
};

struct Start {
  std::uint64_t command = 0;
  Strings argv;
  Strings environment;
  std::string folder;
  Inheritance inheritance;
  TerminalRequest terminal;
  bool watch_programs = false;
  bool watch_writes = false;
  bool only_command = false;  // when it exits, everything else is killed
  auto fields() {
    return std::tie(command, argv, environment, folder, inheritance, terminal, watch_programs, watch_writes,
                    only_command);
  }
};

// The answer to a held system call: let the kernel go on with it, or end it with `error` (0 for success). A descriptor
// that comes with the message becomes the call's result.
struct CallResult {
  std::uint64_t request = 0;
  bool proceed = false;
  std::int32_t error = 0;
  auto fields() { return std::tie(request, proceed, error); }
};

// Asks for a connection to a port on the sandbox's loopback.
struct Dial {
  std::uint64_t request = 0;
  std::uint16_t port = 0;
  auto fields() { return std::tie(request, port); }
};

// Asks an unused guest for another Ready.
struct Recheck {
  static auto fields() { return std::tie(); }
};

// Asks for the marks that have not been sent yet, followed by a StillRunning with the same `request`.
struct ReportWrites {
  std::uint64_t request = 0;
  auto fields() { return std::tie(request); }
};

// A line for the file of denials, which a guest on another machine has to write itself.
struct Denial {
  std::string line;
  bool starts_again = false;
  auto fields() { return std::tie(line, starts_again); }
};

using ToGuest = std::variant<Setup, Recheck, Start, Signal, CallResult, Dial, Discard, ReportWrites, Denial, Attach>;

struct Ready {
  std::string failure;
  std::string hint;
  std::vector<std::uint64_t> mount_inodes;  // of Setup's mount points
  // As the sandbox's cgroup reports them; 0 is unlimited.
  std::int64_t memory = 0;
  std::int64_t pids = 0;
  std::int64_t cpu_share = 0;    // in 100,000ths of a processor
  std::uint64_t link_inode = 0;  // of the link's folder, which shows whether the runtime keeps the host's numbers
  Strings missing_features;
  std::string network;  // the name that the kernel has for its network namespace
  Strings variables;    // those that it was started with, on another machine
  auto fields() {
    return std::tie(failure, hint, mount_inodes, memory, pids, cpu_share, link_inode, missing_features, network,
                    variables);
  }
};

// Carries the pty's master when one was asked for.
struct Started {
  std::uint64_t command = 0;
  auto fields() { return std::tie(command); }
};

// The step at which a command failed to start.
enum class StartStep : std::uint8_t { none, process, terminal, folder, watcher, program };

struct Exited {
  std::uint64_t command = 0;
  std::int32_t wait_status = 0;
  StartStep failed_step = StartStep::none;
  std::int32_t error = 0;
  bool out_of_memory = false;
  bool out_of_pids = false;
  Strings full_folders;  // those of /tmp, /dev/shm and the home folder that have no room left
  auto fields() { return std::tie(command, wait_status, failed_step, error, out_of_memory, out_of_pids, full_folders); }
};

// A held execve. `program` is empty when the process could not be read.
struct ProgramAttempt {
  std::uint64_t request = 0;
  std::uint64_t command = 0;
  std::string program;
  Strings argv;
  auto fields() { return std::tie(request, command, program, argv); }
};

enum class WriteOp : std::uint8_t { open, truncate, mkdir, unlink, rmdir, rename, link, symlink, chmod, chown, times };

// A held write. Paths are absolute, with symlinks resolved as the call would resolve them.
struct WriteAttempt {
  std::uint64_t request = 0;
  std::uint64_t command = 0;
  WriteOp op = WriteOp::open;
  std::string path;                   // what is changed or created
  std::string source;                 // the old name for rename and link; the text of a symlink
  std::int32_t flags = 0;             // of open or renameat2
  std::uint32_t mode = 0;             // with the umask applied
  std::vector<std::int64_t> numbers;  // a length; an owner and a group; or two timespecs
  std::string program;
  auto fields() { return std::tie(request, command, op, path, source, flags, mode, numbers, program); }
};

// A connection that a command tried to make. It carries the accepted socket, unless the guest has already refused it.
// An empty host means one of Setup's `served_ports`.
struct Connection {
  std::string host;
  std::uint16_t port = 0;
  auto fields() { return std::tie(host, port); }
};

// Carries a connection to the sandbox's ssh agent.
struct AgentConnection {
  static auto fields() { return std::tie(); }
};

// The answer to Dial. It carries the socket if something listened.
struct Dialed {
  std::uint64_t request = 0;
  auto fields() { return std::tie(request); }
};

// Some of what a command, or what it left running, has written; see wire/write_marks.h. All come before its Exited.
struct Written {
  std::uint64_t command = 0;
  std::vector<std::uint64_t> marks;
  bool made_links = false;  // so a file may have been written by a name that is gone again
  auto fields() { return std::tie(command, marks, made_links); }
};

// What can go on writing. In a named sandbox, one with no `request` comes before each Exited.
struct StillRunning {
  std::uint64_t request = 0;
  bool has_processes = false;
  std::vector<std::uint64_t> open_files;  // the identities of those that are open for writing
  auto fields() { return std::tie(request, has_processes, open_files); }
};

using FromGuest = std::variant<Ready, Started, Exited, ProgramAttempt, WriteAttempt, Connection, Dialed, Suspended,
                               Written, StillRunning, AgentConnection>;

using GuestLink = Channel<ToGuest, FromGuest>;
using HostLink = Channel<FromGuest, ToGuest>;

}  // namespace keepup::wire
