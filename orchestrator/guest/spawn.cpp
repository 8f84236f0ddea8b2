#include "guest/spawn.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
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

// What the new processes need to know before the command itself is known.
struct Preparation {
  const wire::Filters& filters;
  bool watch_programs = false;
  int controlling_terminal = -1;
};

// Closes all but the standard streams and `kept`, which may get another number.
Fd close_all_but(Fd kept) {
  constexpr int first_free = STDERR_FILENO + 1;
  const int number = kept.release();
  if (number != first_free) dup3(number, first_free, O_CLOEXEC);
  closefrom(first_free + 1);
  return Fd(first_free);
}

// Runs in the new process. Once set up, it sends its id and its seccomp listener on `report`, waits there for the
// command and its three streams, and sends any failure to start it.
[[noreturn]] void become_command(const Preparation& preparation, Fd report) {
  setpgid(0, 0);
  if (preparation.controlling_terminal >= 0) tcsetpgrp(preparation.controlling_terminal, getpid());
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  wire::UnixLink parent(close_all_but(std::move(report)));
  const wire::Filters& filters = preparation.filters;
  const std::string& filter = preparation.watch_programs ? filters.holding_programs : filters.holding;
  const Fd listener = filter.empty() ? Fd() : install_holding_filter(filter);
  const int why_no_listener = errno;
  parent.send(wire::encode(getpid()), listener ? std::vector{listener.get()} : std::vector<int>{});

  const std::optional<wire::Frame> order = parent.receive();
  if (!order) _exit(0);
  const auto start = wire::decode<wire::Start>(order->bytes);
  wire::Exited failure;
  const auto step = [&](wire::StartStep which, bool worked) {
    if (!worked && failure.failed_step == wire::StartStep::none) failure = {.failed_step = which, .error = errno};
  };
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const auto index = static_cast<std::size_t>(number);
    step(wire::StartStep::process, dup2(index < order->fds.size() ? order->fds[index].get() : -1, number) >= 0);
  }
  umask(start.inheritance.umask);
  step(wire::StartStep::folder, chdir(start.folder.c_str()) == 0);
  const bool must_hold = start.watch_programs || start.watch_writes;
  errno = why_no_listener;
  step(wire::StartStep::watcher, filter.empty() || listener || (!must_hold && install_filter(filters.refusing)));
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

[[noreturn]] void become_shepherd(const Preparation& preparation, Fd report, Fd news) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (preparation.controlling_terminal >= 0) ioctl(preparation.controlling_terminal, TIOCSCTTY, 0);
  const pid_t command = fork();
  if (command == 0) become_command(preparation, std::move(report));
  shepherd(command, std::move(news));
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

Standby::Standby(const wire::Filters& filters, bool watch_programs, const wire::TerminalRequest& terminal)
    : watch_programs_(watch_programs), pty_(terminal.wanted() ? open_pty(terminal) : Pty{}) {
  auto [own_end, child_end] = unix_pair();
  Pipe news = make_pipe();
  command_.shepherd = fork();
  if (command_.shepherd < 0) throw system_error("cannot start a process");
  if (command_.shepherd == 0) {
    become_shepherd({filters, watch_programs, terminal.input ? pty_.slave.get() : -1}, std::move(child_end),
                    std::move(news.write));
  }
  child_end.reset();
  command_.report = std::move(own_end);
  command_.news = std::move(news.read);
  auto ready = wire::UnixLink(duplicate(command_.report.get())).receive();
  if (!ready) {
    errno = EAGAIN;
    throw system_error("cannot start a process");
  }
  command_.pid = wire::decode<pid_t>(ready->bytes);
  if (!ready->fds.empty()) {
    command_.listener = std::move(ready->fds.front());
    prefer_direct_wakeups(command_.listener.get());
  }
}

bool Standby::suits(const wire::Start& start) const {
  return !start.terminal.wanted() && start.watch_programs == watch_programs_ && !wait_readable(command_.news.get(), {});
}

Command Standby::start(const wire::Start& start, const std::vector<Fd>& streams) {
  command_.id = start.command;
  command_.only_command = start.only_command;
  if (!start.only_command) command_.hits_before = read_limit_hits();
  std::vector<int> standard_streams;
  auto pipe = streams.begin();
  for (const bool is_terminal : {start.terminal.input, start.terminal.output, start.terminal.error}) {
    if (is_terminal || pipe != streams.end())
      standard_streams.push_back(is_terminal ? pty_.slave.get() : (pipe++)->get());
  }
  wire::UnixLink(duplicate(command_.report.get())).send(wire::encode(start), standard_streams);
  command_.terminal = std::move(pty_.master);
  return std::move(command_);
}

// The process exits at the end of its socket, and the shepherd with it. Waiting frees their places under limits.pids.
void Standby::dismiss() {
  command_.report.reset();
  if (wait_readable(command_.news.get(), {})) signal_family(command_.shepherd, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(command_.shepherd, nullptr, WUNTRACED));
}

bool can_make_terminal() {
  try {
    return static_cast<bool>(open_pty({}).slave);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace keepup::guest
