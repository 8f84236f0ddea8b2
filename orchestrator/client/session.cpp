#include "client/session.h"

#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "client/connect.h"
#include "client/input.h"
#include "client/output.h"
#include "client/own_pipe.h"
#include "client/prompt.h"

namespace keepup {
namespace {

// Takes the signals that are the command's, for as long as it lives. Under nohup an ignored one stays ignored.
class CaughtSignals {
 public:
  CaughtSignals() {
    sigset_t caught;
    sigemptyset(&caught);
    for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH}) {
      struct sigaction current {};
      if (number != SIGHUP || (sigaction(number, nullptr, &current) == 0 && current.sa_handler != SIG_IGN))
        sigaddset(&caught, number);
    }
    pthread_sigmask(SIG_BLOCK, &caught, &before_);
    fd_ = Fd(signalfd(-1, &caught, SFD_CLOEXEC));
    std::signal(SIGPIPE, SIG_IGN);
  }

  int fd() const { return fd_.get(); }
  void release() const { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
  Fd fd_;
};

[[noreturn]] void run_on_host(const wire::RunOnHost& order) {
  std::signal(SIGPIPE, SIG_DFL);
  std::vector<char*> environment = c_strings(order.environment);
  environ = environment.data();
  if (chdir(order.folder.c_str()) == 0) execvp(order.command.at(0).c_str(), c_strings(order.command).data());
  const int error = errno;
  print_notice(cat("cannot execute ", order.command[0], ": ", errno_text(error)));
  _exit(error == ENOENT ? exit_status::not_found : exit_status::cannot_execute);
}

class Session {
 public:
  Session(wire::DaemonLink& link, Fd events) : link_(link), events_(std::move(events)) {}

  int attend(wire::Launch launch) {
    launch.can_prompt = prompt_.is_available();
    launch.umask = umask(0);
    umask(launch.umask);
    send(std::move(launch));
    while (!status_) wait_and_serve();
    return *status_;
  }

 private:
  void send(wire::Launch launch) {
    std::vector<Fd> streams;
    if (launch.action != wire::Action::up && !launch.invocation.bypass) {
      terminal_ = launch.terminal = terminal_request();
      if (!terminal_.input) streams.push_back(input_.open_pipe());
      if (!terminal_.output) streams.push_back(output_.add_pipe(STDOUT_FILENO));
      // After 2>&1 one pipe carries both, which keeps them in order.
      const bool merged = same_file(STDOUT_FILENO, STDERR_FILENO);
      if (!terminal_.error)
        streams.push_back(merged && !terminal_.output ? duplicate(streams.back().get())
                                                      : output_.add_pipe(STDERR_FILENO));
      // What a command leaves running in a named sandbox would keep the reader waiting.
      Fd own = launch.action == wire::Action::run ? unshared_stdout() : Fd();
      launch.offers_stdout = static_cast<bool>(own);
      if (own) streams.push_back(std::move(own));
    }
    link_.send(std::move(launch), numbers_of(streams));
  }

  void wait_and_serve() {
    int timeout_ms = -1;
    const pollfd keys = prompt_.has_questions() ? pollfd{prompt_.fd(), POLLIN, 0}
                        : running_              ? input_.wait(timeout_ms)
                                                : pollfd{-1, 0, 0};
    std::array<pollfd, 3> waiting{{{signals_.fd(), POLLIN, 0}, {link_.fd(), POLLIN, 0}, keys}};
    if (poll(waiting.data(), waiting.size(), timeout_ms) <= 0) return;
    // Whose signal it is depends on news that may still be unread.
    if (waiting[0].revents != 0 && (starting_ || waiting[1].revents == 0)) return on_signal();
    if (waiting[1].revents != 0) return on_message();
    if (!prompt_.has_questions()) return input_.step();
    if (const auto answer = prompt_.read_answer()) {
      link_.send(*answer);
      after_question();
    }
  }

  void on_signal() {
    signalfd_siginfo info{};
    if (read(signals_.fd(), &info, sizeof info) <= 0) return;
    const auto number = static_cast<int>(info.ssi_signo);
    const bool from_keyboard = info.ssi_code == SI_KERNEL;
    if (number == SIGWINCH) return resize(0);
    if (!starting_) {
      status_ = exit_status::signal_base + number;
    } else if (from_keyboard && number == SIGINT && terminal_.input && pty_) {
      // Ctrl-C at a prompt. The pty knows which job is in its foreground.
      ioctl(pty_.get(), TIOCSIG, number);
      link_.send(wire::Signal{0});
    } else {
      link_.send(wire::Signal{number, from_keyboard ? wire::Reach::group : wire::Reach::process});
    }
  }

  void resize(int fewer_columns) {
    if (!pty_) return;
    copy_window_size(pty_.get(), fewer_columns);
    if (!terminal_.input) link_.send(wire::Signal{SIGWINCH, wire::Reach::group});
  }

  // Full-screen programs redraw when the size changes, and many only if it really has.
  void after_question() {
    if (prompt_.has_questions()) return;
    output_.resume();
    if (!pty_) return;
    resize(1);
    usleep(20'000);
    resize(0);
  }

  void on_message() {
    auto received = next_from_daemon(link_);
    std::visit(wire::Overloaded{[&](const wire::Notice& notice) {
                                  if (!notice.progress || isatty(STDERR_FILENO) != 0) print_notice(notice.text);
                                },
                                [&](const wire::Starting& /*news*/) { starting_ = true; },
                                [&](const wire::Running& running) { on_running(running, received.take_fd()); },
                                [&](wire::Question& question) {
                                  output_.pause();
                                  prompt_.add(std::move(question));
                                },
                                [&](const wire::Withdraw& withdrawal) {
                                  if (!prompt_.has_questions()) return;
                                  prompt_.withdraw(withdrawal);
                                  after_question();
                                },
                                [&](const wire::Requested& request) {
                                  if (events_ && !write_all(events_.get(), cat(request.event, '\n')))
                                    print_notice(cat("warning: an event could not be written: ", errno_text(errno)));
                                },
                                [&](const wire::Finished& finished) { on_finished(finished); },
                                [&](const wire::RunOnHost& order) {
                                  signals_.release();
                                  run_on_host(order);
                                },
                                [](const auto& /*other*/) { throw Error("keepupd sent an unexpected reply"); }},
               received.message);
  }

  void on_running(const wire::Running& running, Fd pty) {
    running_ = true;
    output_limit_ = running.output_limit;
    if (terminal_.wanted()) {
      // It comes from the sandbox, so it has to be what it claims.
      if (int number = 0; ioctl(pty.get(), TIOCGPTN, &number) != 0)
        throw Error("the sandbox sent something that is not a terminal");
      pty_ = std::move(pty);
      copy_window_size(pty_.get());
      output_.add_terminal(duplicate(pty_.get()), terminal_.output ? STDOUT_FILENO : STDERR_FILENO);
    }
    if (terminal_.input) {
      input_.use_terminal(duplicate(pty_.get()));
      // The command's first question can arrive before the news that it is running.
      prompt_.beneath([&] { raw_.emplace(STDIN_FILENO, TerminalModes::Kind::raw); });
    }
    output_.start(running.output_limit, [this] { link_.send(wire::OutputExceeded{}); });
  }

  void on_finished(const wire::Finished& finished) {
    prompt_.close();
    input_.finish();
    // A reader that is slow to take the rest must not make keepup deaf to signals.
    if (!raw_) signals_.release();
    const std::vector<Fd> still_open = output_.finish();
    if (!still_open.empty()) link_.send(wire::Discard{}, numbers_of(still_open));
    raw_.reset();
    status_ = finished.status;
    for (const std::string& note : finished.notes) print_notice(note);
    if (output_.over_limit()) {
      print_notice(cat("the output limit of ", format_size(output_limit_),
                       " was reached and the command was killed; raise limits.output"));
      status_ = exit_status::signal_base + SIGKILL;
    }
    if (output_.write_error() != 0)
      throw Error(cat("some of the command's output could not be written: ", errno_text(output_.write_error())));
  }

  wire::DaemonLink& link_;
  Fd events_;
  CaughtSignals signals_;
  wire::TerminalRequest terminal_;
  // Destroyed last, so that modes are restored in the reverse of the order in which they were set.
  std::optional<TerminalModes> raw_;
  Fd pty_;
  Input input_;
  Output output_;
  Prompt prompt_;
  bool starting_ = false;
  bool running_ = false;
  std::int64_t output_limit_ = 0;
  std::optional<int> status_;
};

}  // namespace

int attend_launch(wire::DaemonLink& link, wire::Launch launch, Fd events) {
  return Session(link, std::move(events)).attend(std::move(launch));
}

}  // namespace keepup
