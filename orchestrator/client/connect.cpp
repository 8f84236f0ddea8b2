#include "client/connect.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/sockets.h"
#include "client/inheritance.h"
#include "digest/digest.h"
#include "digest/state_names.h"
#include "wire/codec.h"

namespace keepup {
namespace {

// A daemon serves only callers that see the same files and network, have the same rights, and are of its own build.
std::string socket_name(const Environment& environment, const std::string& programs, const std::string& limits) {
  std::string identity = cat(limits, geteuid(), ':', getegid());
  std::array<gid_t, 256> groups{};
  for (int i = getgroups(groups.size(), groups.data()); i-- > 0;)
    identity += cat(',', groups.at(static_cast<std::size_t>(i)));
  for (const char* space : {"/proc/self/ns/net", "/proc/self/ns/mnt"})
    identity += best_effort::read_link(space).value_or("");
  // A CI runner kills what a job left behind, so each job has a daemon of its own.
  identity += ci_job(environment);
  for (const char* name : {"keepup", "keepupd", "keepup-guest"}) {
    const auto program = best_effort::file_info(child_of(programs, name));
    if (!program)
      throw system_error(cat("cannot find ", child_of(programs, name)),
                         "keepup, keepupd and keepup-guest must be in one folder");
    identity += cat('\n', program->inode, ' ', program->size, ' ', program->born_ns, ' ', program->modified_ns);
  }
  return cat(sha256_hex(identity).substr(0, 16), ".sock");
}

// The limits that the daemon on that socket was started with.
std::string limits_file(const std::string& socket) { return cat(socket, ".limits"); }

Error no_such_sandbox(const std::string& name) {
  return Error(cat("no sandbox named '", name, "' is up"), cat("start it with 'keepup up ", name, "'"));
}

Fd open_diagnostics(const std::string& state_folder) {
  const std::string path = child_of(state_folder, "daemon.log");
  const bool large = best_effort::file_info(path).value_or(FileInfo{}).size > default_read_limit;
  Fd log(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (large ? O_TRUNC : 0), 0600));
  if (!log) throw system_error(cat("cannot write ", path), "make the state folder writable, or set XDG_STATE_HOME");
  return log;
}

// The daemon gets nothing of this process's: no terminal, descriptor, folder or secret.
[[noreturn]] void become_daemon(const Strings& argv, const Strings& environment, int listener, int diagnostics) {
  setsid();
  if (fork() != 0) _exit(0);
  const int null = open("/dev/null", O_RDWR);
  dup2(null, STDIN_FILENO);
  dup2(null, STDOUT_FILENO);
  dup2(diagnostics, STDERR_FILENO);
  dup2(fcntl(listener, F_DUPFD, 4), 3);
  closefrom(4);
  std::signal(SIGCHLD, SIG_DFL);
  if (chdir("/") == 0) execve(argv[0].c_str(), c_strings(argv).data(), c_strings(environment).data());
  write_all(STDERR_FILENO, render_error(system_error(cat("cannot run ", argv[0]))));
  _exit(exit_status::failure);
}

// The socket is listening before the daemon exists, so the request can be sent at once and nobody has to poll.
Fd start_daemon(const std::string& path, const std::string& state_folder, const std::string& programs,
                const Environment& environment) {
  try {
    make_folders(parent_of(path), 0700);
  } catch (const Error& error) {
    throw Error(error.what(), "make the state folder writable, or set XDG_STATE_HOME");
  }
  const Fd folder(open(parent_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || best_effort::file_info(folder.get(), "").value_or(FileInfo{}).owner != geteuid()) {
    throw Error(cat(parent_of(path), " belongs to another user"), "set XDG_STATE_HOME or HOME to a folder of your own");
  }
  flock(folder.get(), LOCK_EX);
  if (Fd first = connect_unix(path)) return first;
  unlink(path.c_str());
  replace_file(limits_file(path), wire::encode(own_inheritance()));
  const Fd listener = listen_unix(path);
  const Fd diagnostics = open_diagnostics(state_folder);
  Fd socket = connect_unix(path);
  const Environment kept = ci_job_variables(environment);
  const pid_t child = socket ? fork() : -1;
  if (child < 0) throw system_error("cannot start keepupd");
  if (child == 0)
    become_daemon({child_of(programs, "keepupd"), state_folder, path}, to_entries(kept), listener.get(),
                  diagnostics.get());
  waitpid(child, nullptr, 0);
  flock(folder.get(), LOCK_UN);
  return socket;
}

std::string socket_path(const Environment& environment, const std::string& limits = {}) {
  return cat(folders_of(environment).state, "/sockets/", socket_name(environment, programs_folder(), limits));
}

std::unique_ptr<wire::DaemonLink> connect_to(const std::string& path, const Environment& environment,
                                             IfAbsent if_absent) {
  Fd socket = connect_unix(path);
  if (!socket && if_absent == IfAbsent::give_up) return nullptr;
  if (!socket) socket = start_daemon(path, folders_of(environment).state, programs_folder(), environment);
  if (peer_of(socket.get()).uid != geteuid())
    throw Error(cat(path, " is served by another user"), "set XDG_STATE_HOME to a folder of your own");
  return std::make_unique<wire::DaemonLink>(std::move(socket));
}

// Hard limits cannot be raised, so a caller with higher ones than the usual daemon gets a daemon of its own.
std::string socket_for_run(const Environment& environment, const wire::Inheritance& caller) {
  std::string usual = socket_path(environment);
  const std::string recorded = best_effort::read_file(limits_file(usual));
  if (recorded.empty() || !exceeds(caller, wire::decode<wire::Inheritance>(recorded))) return usual;
  std::string limits;
  for (const wire::ResourceLimit& limit : caller.limits) limits += cat(limit.hard, ' ');
  return socket_path(environment, limits);
}

// The sockets of the daemons that run for this user, state folder and CI job, of whatever build.
Strings running_daemons(const Environment& environment) {
  const std::string sockets = child_of(folders_of(environment).state, "sockets");
  Strings found;
  for (const std::string& pid : best_effort::list_folder("/proc")) {
    const std::string process = child_of("/proc", pid);
    const Strings argv = split(best_effort::read_file(child_of(process, "cmdline")), '\0');
    if (argv.size() != 3 || base_name(argv[0]) != "keepupd" || parent_of(argv[2]) != sockets) continue;
    // A sandboxed program could pose as a daemon by its arguments, so other PID namespaces are skipped.
    if (best_effort::read_link(child_of(process, "ns/pid")) != best_effort::read_link("/proc/self/ns/pid")) continue;
    const Strings variables = split(best_effort::read_file(child_of(process, "environ")), '\0');
    if (ci_job(to_environment(variables)) == ci_job(environment)) found.push_back(argv[2]);
  }
  return found;
}

}  // namespace

std::unique_ptr<wire::DaemonLink> connect_daemon(const Environment& environment, IfAbsent if_absent) {
  return connect_to(socket_path(environment), environment, if_absent);
}

void stop_daemons(const Environment& environment) {
  Strings sockets = running_daemons(environment);
  add_unique(sockets, socket_path(environment));
  for (const std::string& path : sockets) {
    const auto link = connect_to(path, environment, IfAbsent::give_up);
    // The reply is in that daemon's own format, and one that was already on its way out just hangs up.
    if (link && link->send(wire::StopDaemon{})) link->untyped().receive();
  }
}

wire::Received<wire::ToClient> next_from_daemon(wire::DaemonLink& link) {
  auto received = link.receive();
  if (!received)
    throw Error("keepupd went away, and anything it was running has stopped",
                "run the command again; daemon.log in the state folder may say why");
  if (const auto* failure = std::get_if<wire::Failure>(&received->message))
    throw Error(failure->message, failure->hint);
  return std::move(*received);
}

wire::ToClient ask_daemon(wire::DaemonLink& link, const wire::FromClient& request,
                          const std::function<void()>& on_request) {
  link.send(request);
  for (;;) {
    wire::ToClient reply = next_from_daemon(link).message;
    if (on_request && std::holds_alternative<wire::Requested>(reply)) on_request();
    if (!std::holds_alternative<wire::Notice>(reply) && !std::holds_alternative<wire::Requested>(reply) &&
        !std::holds_alternative<wire::Withdraw>(reply))
      return reply;
  }
}

std::unique_ptr<wire::DaemonLink> connect_for(const wire::Launch& launch) {
  const bool needs_sandbox = launch.action != wire::Action::up && !launch.name.empty();
  const Environment environment = to_environment(launch.invocation.environment);
  // Named sandboxes live only in the usual daemon, never in one that was started for higher limits.
  auto link = connect_to(
      launch.name.empty() ? socket_for_run(environment, launch.invocation.inheritance) : socket_path(environment),
      environment, needs_sandbox ? IfAbsent::give_up : IfAbsent::start);
  if (!link) throw no_such_sandbox(launch.name);
  return link;
}

wire::Finished take_down(const std::string& name, const std::string& folder, const Environment& environment) {
  const auto link = connect_daemon(environment, IfAbsent::give_up);
  if (!link) throw no_such_sandbox(name);
  return std::get<wire::Finished>(ask_daemon(*link, wire::Down{name, folder}));
}

wire::Checked request_check(wire::Check check, const std::function<void()>& on_request) {
  check.launch.action = wire::Action::check;
  const auto link = connect_for(check.launch);
  return std::get<wire::Checked>(ask_daemon(*link, check, on_request));
}

}  // namespace keepup
