#include "guest/setup_runner.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/shell.h"
#include "guest/kept_home.h"

namespace keepup::guest {
namespace {

pid_t start_setup_command(const Strings& words) {
  write_all(STDERR_FILENO, cat("$ ", typed_line(words), '\n'));
  const pid_t pid = fork();
  if (pid < 0) throw system_error("cannot start a process");
  if (pid > 0) return pid;
  execvp(words.front().c_str(), c_strings(words).data());
  const int error = errno;
  write_all(STDERR_FILENO, cat(words.front(), ": ", errno_text(error), '\n'));
  _exit(error == ENOENT ? exit_status::not_found : exit_status::cannot_execute);
}

}  // namespace

int run_setup_steps(const std::string& home, const wire::SetupSteps& steps) {
  const std::optional<HomeSnapshot> before = home.empty() ? std::nullopt : std::optional(HomeSnapshot(home));
  for (const std::vector<Strings>& step : steps) {
    for (const Strings& words : step) start_setup_command(words);
    for (int status = 0; TEMP_FAILURE_RETRY(wait(&status)) > 0;) {
      if (status != 0) return WIFEXITED(status) ? WEXITSTATUS(status) : exit_status::signal_base + WTERMSIG(status);
    }
  }
  try {
    if (before) before->keep_changes();
  } catch (const Error& error) {
    throw error.at("cannot keep the home folder");
  }
  return 0;
}

}  // namespace keepup::guest
