#include "client/session.h"

#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"
#include "base/files.h"
#include "base/overloaded.h"
#include "base/units.h"
#include "client/connect.h"
#include "client/input.h"
#include "client/output.h"
#include "client/prompt.h"
#include "client/signals.h"
#include "wire/codec.h"

namespace keepup {
namespace {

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
  Session(wire::DaemonLink& link, Attendance attendance)
      : link_(link), events_(std::move(attendance.events)), agent_(attendance.agent) {}

  int attend(wire::Launch launch) {
    launch.can_prompt = prompt_.is_available() && !agent_;
    launch.shows_progress = isatty(STDERR_FILENO) != 0;
    send(std::move(launch));
    try {
      while (!status_) wait_and_serve();
    } catch (const Error&) {
      output_.finish();
      output_.restore_screen();
      throw;
    }
    return *status_;
  }

  HistoryAnswer attend(wire::HistoryRequest request) {
    request.can_prompt = prompt_.is_available();
    link_.send(std::move(request));
    while (!status_) wait_and_serve();
    prompt_.close();
    if (reported_.size() != 2) _exit(*status_);
    return {wire::decode<wire::HistoryReport>(read_file(proc_path(reported_[0].get()), SIZE_MAX).value_or("")),
            std::move(reported_[1])};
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
    }
    link_.send(std::move(launch), numbers_of(streams));
  }

  Input::Wait keys_to_wait_for() {
    if (prompt_.has_questions()) return {{prompt_.fd(), POLLIN, 0}};
    if (!running_) return {};
    // `fg` gives the terminal back to a running job without a signal.
    if (terminal_.input && !take_keyboard()) return {.at_most = Duration(100)};
    return input_.wait();
  }

  // False for a job in the background.
  bool take_keyboard() {
    if (raw_ || !in_foreground(STDIN_FILENO)) return raw_.has_value();
    // The command's first question can arrive before the news that it is running.
    prompt_.beneath([&] { raw_.emplace(STDIN_FILENO, TerminalModes::Kind::raw); });
    resize(0);
    return true;
  }

  void wait_and_serve() {
    const Input::Wait keys = keys_to_wait_for();
    const std::int64_t nanoseconds = std::chrono::nanoseconds(keys.at_most.value_or(Duration(0))).count();
    const timespec timeout{.tv_nsec = nanoseconds};
    std::array<pollfd, 3> waiting{{{signals_.fd(), POLLIN, 0}, {link_.fd(), POLLIN, 0}, keys.until}};
    if (ppoll(waiting.data(), waiting.size(), keys.at_most ? &timeout : nullptr, nullptr) < 0) return;
    // An unread wire::Starting would make the signal the command's and not keepup's, so messages are read first.
    if (waiting[0].revents != 0 && (starting_ || waiting[1].revents == 0)) return on_signal();
    if (waiting[1].revents != 0) return on_message();
    if (terminal_.input && !raw_ && !prompt_.has_questions()) return;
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
    if (number == SIGTSTP || number == SIGCONT) stop_forwarded_ = starting_ && number == SIGTSTP;
    if (!starting_) {
      if (number == SIGTSTP) prompt_.beneath([] { suspend_self(false); });
      if (number != SIGTSTP && number != SIGCONT) status_ = exit_status::signal_base + number;
    } else if (from_keyboard && number == SIGINT && terminal_.input && pty_) {
      // Ctrl-C at a prompt. The pty knows which job is in its foreground.
      if (!is_relayed_) ioctl(pty_.get(), TIOCSIG, number);
      link_.send(is_relayed_ ? wire::Signal{number, wire::Reach::terminal} : wire::Signal{0});
    } else if (number == SIGCONT) {
      link_.send(wire::Signal{number, wire::Reach::group});
    } else {
      link_.send(wire::Signal{number, from_keyboard ? wire::Reach::group : wire::Reach::process});
    }
  }

  // The caller's shell should see the job stop when the command does. Without a terminal or a signal from the caller
  // nobody may be there to continue it, so a command that stops itself then stops nothing else.
  void on_suspended() {
    if (!stop_forwarded_ && !raw_) return;
    output_.pause_when_shown();
    prompt_.beneath([&] {
      raw_.reset();
      suspend_self(!std::exchange(stop_forwarded_, false));
    });
    if (terminal_.input) take_keyboard();
    if (!prompt_.has_questions()) output_.resume();
    link_.send(wire::Signal{SIGCONT, wire::Reach::group});
  }

  void resize(int fewer_columns) {
    if (!pty_) return;
    copy_window_size(pty_.get(), fewer_columns);
    if (winsize size{}; is_relayed_ && ioctl(pty_.get(), TIOCGWINSZ, &size) == 0)
      link_.send(wire::Signal{SIGWINCH, wire::Reach::terminal, 0, size.ws_row, size.ws_col});
    if (!terminal_.input) link_.send(wire::Signal{SIGWINCH, wire::Reach::group});
  }

  // A program that reads single keys, as an agent does, keeps its own idea of what is on the screen.
  std::optional<ScreenModes> screen_to_cover() const {
    termios modes{};
    ScreenModes screen = output_.screen_modes();
    // The modes of a pty on another machine cannot be seen from here, but such a program also switches others on.
    const bool reads_keys =
        terminal_.input && pty_ &&
        (is_relayed_ ? !screen.undoing().empty() : tcgetattr(pty_.get(), &modes) == 0 && (modes.c_lflag & ICANON) == 0);
    return reads_keys || screen.is_on_alternate_screen() ? std::optional(std::move(screen)) : std::nullopt;
  }

  // Full-screen programs redraw when the size changes, and many only if it really has.
  void after_question() {
    if (prompt_.has_questions()) return;
    output_.resume();
    if (!pty_) return;
    resize(1);
    // Some wait for the size to settle before they look at it.
    usleep(output_.screen_modes().is_on_alternate_screen() ? 150'000 : 20'000);
    resize(0);
  }

  void on_message() {
    auto received = next_from_daemon(link_);
    std::visit(Overloaded{[&](const wire::Notice& notice) {
                            if (!notice.progress || isatty(STDERR_FILENO) != 0) print_notice(notice.text);
                          },
                          [&](const wire::Starting& /*news*/) { starting_ = true; },
                          [&](const wire::Running& running) { on_running(running, received.take_fd()); },
                          [&](const wire::Suspended& /*news*/) { on_suspended(); },
                          [&](wire::Question& question) {
                            output_.pause();
                            prompt_.add(std::move(question), screen_to_cover());
                          },
                          [&](const wire::Withdraw& withdrawal) {
                            if (!prompt_.has_questions()) return;
                            prompt_.withdraw(withdrawal);
                            after_question();
                          },
                          [&](const wire::Requested& request) {
                            ring_terminal(agent_.value_or(0));
                            if (events_ && !write_all(events_.get(), cat(request.event, '\n')))
                              print_notice(cat("warning: an event could not be written: ", errno_text(errno)));
                          },
                          [&](const wire::Finished& finished) { on_finished(finished); },
                          [&](const wire::Reported& /*news*/) {
                            reported_ = std::move(received.fds);
                            status_ = 0;
                          },
                          [&](const wire::RunOnHost& order) {
                            signals_.release();
                            run_on_host(order);
                          },
                          [](const auto& /*other*/) { throw Error("keepupd sent an unexpected reply"); }},
               received.message);
  }

  void on_running(const wire::Running& running, Fd pty) {
    running_ = true;
    is_relayed_ = running.is_relayed;
    output_limit_ = running.output_limit;
    if (terminal_.wanted()) {
      // The descriptor comes from the sandbox, which could send some other file for keepup to read and write.
      if (int number = 0; ioctl(pty.get(), TIOCGPTN, &number) != 0)
        throw Error("the sandbox sent something that is not a terminal");
      pty_ = std::move(pty);
      copy_window_size(pty_.get());
      output_.add_terminal(duplicate(pty_.get()), terminal_.output ? STDOUT_FILENO : STDERR_FILENO);
    }
    if (terminal_.input) {
      input_.use_terminal(duplicate(pty_.get()));
      take_keyboard();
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
    if (finished.outcome != wire::Outcome::exited || finished.status > exit_status::signal_base || output_.over_limit())
      output_.restore_screen();
    raw_.reset();
    status_ = finished.status;
    for (const std::string& note : finished.notes) print_notice(note);
    print_change_counts(finished.changes);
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
  std::optional<pid_t> agent_;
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
  bool is_relayed_ = false;
  bool stop_forwarded_ = false;
  std::int64_t output_limit_ = 0;
  std::optional<int> status_;
  std::vector<Fd> reported_;
};

}  // namespace

int attend_launch(wire::DaemonLink& link, wire::Launch launch, Attendance attendance) {
  return Session(link, std::move(attendance)).attend(std::move(launch));
}

HistoryAnswer attend_history(wire::HistoryRequest request) {
  const auto link = connect_for({.invocation = request.invocation});
  return Session(*link, {}).attend(std::move(request));
}

}  // namespace keepup
