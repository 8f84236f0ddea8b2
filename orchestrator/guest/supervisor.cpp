#include "guest/supervisor.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <list>

#include "base/environment.h"
#include "base/error.h"
#include "base/overloaded.h"
#include "base/sockets.h"
#include "guest/kept_home.h"
#include "guest/missing_features.h"
#include "guest/mounts.h"
#include "guest/network.h"
#include "guest/remote/remote_end.h"
#include "guest/setup.h"
#include "guest/shepherd.h"
#include "guest/watcher.h"

namespace keepup::guest {
namespace {

Fd child_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return Fd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

// One thread does everything, so that forking is safe and a sandbox at its process limit can still be supervised. On
// another machine two more carry the link and the files, and are there from the start.
class Supervisor {
 public:
  Supervisor(wire::HostLink& link, RemoteEnd* remote, wire::Setup setup)
      : link_(link), remote_(remote), setup_(std::move(setup)), network_(link, setup_), watcher_(link, setup_) {}

  void run() {
    wire::Ready ready = set_up(setup_);
    if (setup_.serves_agent) network_.listen_as_agent();
    if (remote_ != nullptr) remote_->start(ready);
    link_.send(std::move(ready));
    while (open_) {
      list_descriptors();
      if (commands_.empty() && std::exchange(wants_standby_, false)) prepare_standby();
      // The list changes only when a command starts or ends, so held calls are served without rebuilding it.
      while (poll(waiting_.data(), waiting_.size(), -1) > 0 && serve_ready()) {
      }
    }
  }

 private:
  // Only while nothing else runs here, so that no command can see the standby or meddle with it.
  void prepare_standby() {
    try {
      standby_.emplace(setup_.filters, watch_programs_);
    } catch (const Error&) {
      // The next command tries again, and reports the failure.
    }
  }

  Standby standby_for(const wire::Start& message) {
    watch_programs_ = message.watch_programs;
    wants_standby_ = remote_ == nullptr && !message.only_command;
    std::optional<Standby> ready = std::exchange(standby_, std::nullopt);
    if (ready && ready->suits(message)) return std::move(*ready);
    if (ready) ready->dismiss();
    return {setup_.filters, message};
  }

  void list_descriptors() {
    std::erase_if(commands_,
                  [](const Command& command) { return !command.running && !command.listener && !command.news; });
    waiting_ = {{link_.fd(), POLLIN, 0}, {children_.get(), POLLIN, 0}};
    for (const int socket : network_.sockets()) waiting_.push_back({socket, POLLIN, 0});
    for (const Fd& pipe : discarded_) waiting_.push_back({pipe.get(), POLLIN, 0});
    for (const Command& command : commands_) {
      for (const Fd* source : {&command.news, &command.listener}) waiting_.push_back({source->get(), POLLIN, 0});
    }
  }

  // False when the list of descriptors may have changed.
  bool serve_ready() {
    bool unchanged = true;
    for (std::size_t i = waiting_.size(); i-- > 2;) {
      if (waiting_[i].revents != 0) unchanged = serve(waiting_[i]) && unchanged;
    }
    if (waiting_[1].revents != 0) reap();
    if (waiting_[0].revents != 0) receive();
    return unchanged && waiting_[0].revents == 0 && waiting_[1].revents == 0;
  }

  bool serve(const pollfd& ready) {
    const bool readable = (ready.revents & POLLIN) != 0;
    for (Command& command : commands_) {
      if (command.news.get() == ready.fd) {
        on_news(command);
        return false;
      }
      if (command.listener.get() != ready.fd) continue;
      if (readable) {
        watcher_.on_calls(command);
      } else if ((ready.revents & POLLHUP) != 0) {
        watcher_.forget(command);
        command.listener.reset();
      }
      return readable;
    }
    const auto pipe = std::ranges::find(discarded_, ready.fd, &Fd::get);
    if (pipe == discarded_.end()) {
      network_.on_readable(ready.fd);
      return true;
    }
    std::array<char, 16384> ignored;
    if (read(ready.fd, ignored.data(), ignored.size()) > 0) return true;
    discarded_.erase(pipe);
    return false;
  }

  void receive() {
    auto received = link_.receive();
    open_ = received.has_value();
    if (!received) return;
    std::visit(Overloaded{[](const wire::Setup& /*again*/) {}, [](const wire::Attach& /*too late*/) {},
                          [&](const wire::Recheck& /*message*/) {
                            link_.send(wire::Ready{.mount_inodes = mount_inodes(setup_)});
                          },
                          [&](wire::Start& message) { start(message, received->fds); },
                          [&](const wire::Signal& message) { signal(message); },
                          [&](const wire::CallResult& message) { watcher_.on_result(message, received->take_fd()); },
                          [&](const wire::Dial& message) { dial(message); },
                          [&](const wire::ReportWrites& message) { report_still_running(message.request); },
                          [](const wire::Denial& message) { RemoteEnd::add_denial(message); },
                          [&](const wire::Discard& /*message*/) {
                            std::ranges::move(received->fds, std::back_inserter(discarded_));
                          }},
               received->message);
  }

  void start(wire::Start& message, const std::vector<Fd>& streams) {
    if (remote_ != nullptr) remote_->before_command();
    // Not sooner: while this was a spare, another sandbox had the same folder, and may have changed it.
    if (std::exchange(setup_.links_kept_home, false)) link_kept_home(setup_.home_folder);
    // The engine has looked up the home folder of the image's user.
    if (setup_.keeps_user && !to_environment(message.environment).contains("HOME"))
      message.environment.push_back(cat("HOME=", variable(current_environment(), "HOME")));
    try {
      Command& command = commands_.emplace_back(standby_for(message).start(message, streams));
      link_.send(wire::Started{command.id},
                 command.terminal ? std::vector{command.terminal.get()} : std::vector<int>{});
      // A client that has the pty itself does with it what `on_terminal` does.
      if (remote_ == nullptr) command.terminal.reset();
    } catch (const Error&) {
      const auto step = errno == ENOTTY ? wire::StartStep::terminal : wire::StartStep::process;
      const wire::Exited failure{.command = message.command, .failed_step = step, .error = errno};
      link_.untyped().finish_streams(message.command);
      link_.send(failure);
    }
  }

  void signal(const wire::Signal& message) {
    const auto command = std::ranges::find(commands_, message.command, &Command::id);
    if (command == commands_.end()) return;
    if (message.reach == wire::Reach::terminal) return on_terminal(message, command->terminal.get());
    if (message.reach == wire::Reach::family) {
      command->is_being_ended = true;
      return signal_family(command->shepherd, message.number);
    }
    if (!command->wait_status) kill(message.reach == wire::Reach::group ? -command->pid : command->pid, message.number);
  }

  static void on_terminal(const wire::Signal& message, int master) {
    const winsize size{.ws_row = message.rows, .ws_col = message.columns};
    message.number == SIGWINCH ? ioctl(master, TIOCSWINSZ, &size) : ioctl(master, TIOCSIG, message.number);
  }

  pid_t carrier() const { return remote_ == nullptr ? 0 : remote_->carrier(); }

  // The carrier is no descendant of this process, and all else is.
  void kill_everything() const {
    while (carrier() == 0 && (kill(-1, SIGKILL), wait(nullptr)) > 0) {
    }
    for (pid_t reaped = 0; carrier() != 0 && (reaped = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
      if (reaped == 0) signal_family(getpid(), SIGKILL);
    }
  }

  void dial(const wire::Dial& message) {
    Fd connection = dial_loopback(message.port);
    if (!connection) connection = dial_loopback(message.port, AF_INET6);
    link_.send(wire::Dialed{message.request}, connection ? std::vector{connection.get()} : std::vector<int>{});
  }

  void on_news(Command& command) {
    int status = 0;
    if (read(command.news.get(), &status, sizeof status) == sizeof status) return on_status(command, status);
    command.news.reset();
    // If the shepherd was killed, its command becomes this process's child, unless the shepherd had just reaped it.
    if (!command.wait_status && kill(command.pid, 0) != 0) command.wait_status = SIGKILL;
    report_exit(command);
  }

  void on_status(Command& command, int status) {
    if (command.wait_status) return;
    if (WIFSTOPPED(status)) {
      link_.send(wire::Suspended{command.id});
      return;
    }
    command.wait_status = status;
    if (command.only_command) kill_everything();
    if (command.is_being_ended && !command.only_command) signal_family(command.shepherd, SIGKILL);
    report_exit(command);
  }

  // A command that was ended is reported only once nothing that it started can act any more.
  void report_exit(Command& command) {
    if (!command.running || !command.wait_status || (command.is_being_ended && command.news)) return;
    network_.flush();
    command.only_command ? watcher_.send_marks() : report_still_running(0);
    wire::Exited exited = command.exited(*command.wait_status);
    if (exited.wait_status != 0 && setup_.fenced) exited.full_folders = full_folders(setup_);
    link_.untyped().finish_streams(command.id);
    link_.send(std::move(exited));
    command.running = false;
    command.report.reset();
  }

  void report_still_running(std::uint64_t request) {
    watcher_.send_marks();
    std::vector<pid_t> keepups_own = standby_ ? standby_->processes() : std::vector{carrier()};
    for (const Command& command : commands_) keepups_own.push_back(command.shepherd);
    wire::StillRunning report = find_still_running(keepups_own);
    report.request = request;
    link_.send(std::move(report));
  }

  void reap() {
    signalfd_siginfo ignored{};
    if (read(children_.get(), &ignored, sizeof ignored) < 0) return;
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
      for (Command& command : commands_) {
        if (command.pid == pid) on_status(command, status);
        if (command.shepherd == pid && WIFSTOPPED(status)) kill(pid, SIGCONT);
      }
    }
  }

  wire::HostLink& link_;
  RemoteEnd* remote_;
  wire::Setup setup_;
  Network network_;
  Watcher watcher_;
  Fd children_ = child_signals();
  std::list<Command> commands_;
  std::optional<Standby> standby_;
  // On another machine the way there takes far longer than a standby would save.
  bool wants_standby_ = remote_ == nullptr;
  bool watch_programs_ = false;  // as the last command did
  std::vector<Fd> discarded_;
  std::vector<pollfd> waiting_;
  bool open_ = true;
};

// Attaches the mounts that come before it, if any do.
std::optional<wire::Received<wire::ToGuest>> receive_setup(wire::HostLink& link) {
  auto received = link.receive();
  const auto is_mount = [&] { return received && std::holds_alternative<wire::Attach>(received->message); };
  if (!is_mount()) return received;
  for (; is_mount(); received = link.receive())
    attach_mount(received->take_fd(), std::get<wire::Attach>(received->message).path);
  make_root_read_only();
  return received;
}

}  // namespace

void supervise(wire::HostLink& link, RemoteEnd* remote) {
  try {
    auto first = receive_setup(link);
    if (!first) return;
    enter_cgroups(std::exchange(first->fds, {}));
    auto setup = std::get<wire::Setup>(std::move(first->message));
    if (remote != nullptr) remote->prepare(setup);
    if (!setup.probe) return Supervisor(link, remote, std::move(setup)).run();
    Strings missing_features = find_missing_features(link, setup);
    wire::Ready ready = set_up(setup);
    ready.missing_features = std::move(missing_features);
    link.send(ready);
    while (remote != nullptr && link.receive()) {
    }
  } catch (const Error& error) {
    link.send(wire::Ready{.failure = error.what(), .hint = error.hint()});
    throw;
  }
}

}  // namespace keepup::guest
