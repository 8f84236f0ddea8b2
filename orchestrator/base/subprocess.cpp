#include "base/subprocess.h"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"
#include "base/fd.h"

namespace keepup {

pid_t start_process(const Subprocess& process, const std::array<int, 3>& streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int number = 0;
  for (const int stream : streams) posix_spawn_file_actions_adddup2(&actions, stream, number++);
  posix_spawn_file_actions_addclosefrom_np(&actions, number);
  posix_spawn_file_actions_addchdir_np(&actions, process.folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, static_cast<short>((process.keeps_terminal ? 0 : POSIX_SPAWN_SETSID) |
                                                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));

  const Strings entries = to_entries(process.environment);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, process.argv.at(0).c_str(), &actions, &attributes, c_strings(process.argv).data(),
                                c_strings(entries).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw Error(cat("cannot run ", process.argv[0], ": ", errno_text(error)));
  return pid;
}

namespace {

bool show_errors(const Subprocess& process, std::string& errors, std::size_t& shown) {
  constexpr std::size_t kept = 4096;
  const bool goes_on = process.on_error_output(std::string_view(errors).substr(shown));
  errors.erase(0, errors.size() - std::min(errors.size(), kept));
  shown = errors.size();
  return goes_on;
}

bool has_exited(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == pid;
}

}  // namespace

Captured capture(const Subprocess& process) {
  const Fd in = memory_file(process.input);
  Pipe out = make_pipe();
  Pipe err = make_pipe();
  const auto [input, output] = process.streams.value_or(std::array{in.get(), out.write.get()});
  const pid_t pid = start_process(process, {input, output, err.write.get()});
  out.write.reset();
  err.write.reset();

  Captured result;
  std::array<pollfd, 2> open{{{out.read.get(), POLLIN, 0}, {err.read.get(), POLLIN, 0}}};
  const auto deadline = Clock::now() + process.timeout;
  for (std::size_t shown = 0; open[0].fd >= 0 || open[1].fd >= 0;) {
    const auto left = std::chrono::ceil<Duration>(deadline - Clock::now()).count();
    const bool is_wanted =
        (!process.is_wanted || process.is_wanted()) && result.out.size() + result.err.size() <= process.most_output;
    if (left <= 0 || !is_wanted || (process.on_error_output && !show_errors(process, result.err, shown))) {
      kill(process.keeps_terminal ? pid : -pid, SIGKILL);
      break;
    }
    // What it has left running, such as an agent, may keep the pipes open.
    const bool is_over = has_exited(pid);
    const int ready =
        poll(open.data(), open.size(), is_over ? 0 : static_cast<int>(std::min<Duration::rep>(left, 1000)));
    if (ready == 0 && is_over) break;
    if (ready <= 0) continue;
    for (pollfd& stream : open) {
      if (stream.revents == 0) continue;
      std::array<char, 16384> buffer;
      const ssize_t count = read(stream.fd, buffer.data(), buffer.size());
      if (count <= 0) stream.fd = -1;
      if (count > 0) (&stream == open.data() ? result.out : result.err).append(buffer.data(), buffer.data() + count);
    }
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : exit_status::signal_base + WTERMSIG(status);
  return result;
}

}  // namespace keepup
