#include "guest/spawn.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/error.h"
#include "base/sockets.h"
#include "guest/filters.h"
#include "guest/shepherd.h"
#include "wire/codec.h"
#include "wire/unix_link.h"

namespace keepup::guest {
namespace {

Pty open_pty(const wire::TerminalRequest& request) {
  Pty pty = make_pty();
  if (termios modes{}; request.modes.size() == sizeof modes) {
    std::memcpy(&modes, request.modes.data(), sizeof modes);
    tcsetattr(pty.slave.get(), TCSANOW, &modes);
  }
  const winsize size{.ws_row = request.rows, .ws_col = request.columns};
  ioctl(pty.slave.get(), TIOCSWINSZ, &size);
  return pty;
}

// A limit can only be lowered, so the sandbox's own are the most that a caller gets.
void apply_limits(const std::vector<wire::ResourceLimit>& limits) {
  for (unsigned resource = 0; resource < limits.size(); ++resource) {
    rlimit own{};
    if (getrlimit(static_cast<__rlimit_resource>(resource), &own) != 0) continue;
    const rlim_t hard = std::min<rlim_t>(limits[resource].hard, own.rlim_max);
    const rlimit wanted{std::min<rlim_t>(limits[resource].soft, hard), hard};
    setrlimit(static_cast<__rlimit_resource>(resource), &wanted);
  }
}

// Runs in the new process. Once set up, it sends its id and its seccomp listener on `report`, then any failure.
[[noreturn]] void become_command(const wire::Start& start, const std::vector<Fd>& streams, const Pty& pty,
                                 const wire::Filters& filters, Fd report) {
  wire::Exited failure;
  const auto step = [&](wire::StartStep which, bool worked) {
    if (!worked && failure.failed_step == wire::StartStep::none) failure = {.failed_step = which, .error = errno};
  };
  setpgid(0, 0);
  if (start.terminal.input) tcsetpgrp(pty.slave.get(), getpid());
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::size_t next = 0;
  int number = 0;
  for (const bool is_terminal : {start.terminal.input, start.terminal.output, start.terminal.error}) {
    step(wire::StartStep::process, dup2(is_terminal             ? pty.slave.get()
                                        : next < streams.size() ? streams[next++].get()
                                                                : -1,
                                        number++) >= 0);
  }
  umask(start.inheritance.umask);
  step(wire::StartStep::folder, chdir(start.folder.c_str()) == 0);
  const std::string& filter = start.watch_programs ? filters.holding_programs : filters.holding;
  const Fd listener = filter.empty() ? Fd() : install_holding_filter(filter);
  const bool must_hold = start.watch_programs || start.watch_writes;
  step(wire::StartStep::watcher, filter.empty() || listener || (!must_hold && install_filter(filters.refusing)));

  wire::UnixLink parent(std::move(report));
  parent.send(wire::encode(getpid()), listener ? std::vector{listener.get()} : std::vector<int>{});
  if (failure.failed_step == wire::StartStep::none) {
    std::vector<char*> environment = c_strings(start.environment);
    environ = environment.data();
    const std::vector<char*> argv = c_strings(start.argv);
    apply_limits(start.inheritance.limits);
    execvp(argv.at(0), argv.data());
    step(wire::StartStep::program, false);
  }
  parent.send(wire::encode(failure), {});
  _exit(exit_status::not_found);
}

[[noreturn]] void become_shepherd(const wire::Start& start, const std::vector<Fd>& streams, const Pty& pty,
                                  const wire::Filters& filters, Fd report, Fd news) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (start.terminal.input) ioctl(pty.slave.get(), TIOCSCTTY, 0);
  const pid_t command = fork();
  if (command == 0) become_command(start, streams, pty, filters, std::move(report));
  shepherd(command, std::move(news));
}

// Since Linux 6.6 the watcher and a held caller can hand one processor back and forth, which halves the cost of a call.
void prefer_direct_wakeups(int listener) {
  constexpr unsigned long set_flags = SECCOMP_IOW(4, std::uint64_t);
  ioctl(listener, set_flags, 1UL);
}

}  // namespace

bool Command::is_starting() const { return report && !wait_readable(report.get(), {}); }

wire::Exited Command::exited(int status) const {
  const auto failure = is_starting() ? std::nullopt : wire::UnixLink(duplicate(report.get())).receive();
  wire::Exited result = failure ? wire::decode<wire::Exited>(failure->bytes) : wire::Exited{};
  result.command = id;
  result.wait_status = status;
  if (status == 0) return result;
  const LimitHits hits = read_limit_hits();
  result.out_of_memory = hits.memory > hits_before.memory;
  result.out_of_pids = hits.pids > hits_before.pids;
  return result;
}

Command spawn(const wire::Start& start, const std::vector<Fd>& streams, const wire::Filters& filters) {
  Pty pty = start.terminal.wanted() ? open_pty(start.terminal) : Pty{};
  auto [own_end, child_end] = unix_pair();
  Command command{.id = start.command, .only_command = start.only_command, .report = std::move(own_end)};
  if (!start.only_command) command.hits_before = read_limit_hits();

  Pipe news = make_pipe();
  command.shepherd = fork();
  if (command.shepherd < 0) throw system_error("cannot start a process");
  if (command.shepherd == 0) become_shepherd(start, streams, pty, filters, std::move(child_end), std::move(news.write));
  child_end.reset();
  command.news = std::move(news.read);
  auto ready = wire::UnixLink(duplicate(command.report.get())).receive();
  if (!ready) {
    errno = EAGAIN;
    throw system_error("cannot start a process");
  }
  command.pid = wire::decode<pid_t>(ready->bytes);
  if (!ready->fds.empty()) {
    command.listener = std::move(ready->fds.front());
    prefer_direct_wakeups(command.listener.get());
  }
  command.terminal = std::move(pty.master);
  return command;
}

bool can_make_terminal() {
  try {
    return static_cast<bool>(open_pty({}).slave);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace keepup::guest
