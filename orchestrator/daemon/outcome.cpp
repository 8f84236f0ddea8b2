#include "daemon/outcome.h"

#include <sys/wait.h>

#include <csignal>

namespace keepup {
namespace {

constexpr int killed = exit_status::signal_base + SIGKILL;

std::string memory_note(const Limits& limits) {
  return cat("out of memory: the kernel killed a process at the limit of ", format_size(limits.memory),
             "; raise it with --memory");
}

Conclusion failure_to_start(const wire::Exited& exited, const Attempted& attempted) {
  const std::string cause = errno_text(exited.error);
  switch (exited.failed_step) {
    case wire::StartStep::program:
      if (exited.error != ENOENT)
        return {exit_status::cannot_execute,
                wire::Outcome::cannot_execute,
                {cat("cannot execute ", attempted.program, ": ", cause)}};
      return {exit_status::not_found,
              wire::Outcome::not_found,
              {cat(attempted.program, ": command not found in the image ", attempted.image,
                   ", or its interpreter is missing")}};
    case wire::StartStep::folder:
      return {
          exit_status::failure, wire::Outcome::failed, {cat("error: cannot start in ", attempted.folder, ": ", cause)}};
    case wire::StartStep::terminal:
      return {exit_status::failure,
              wire::Outcome::failed,
              {"error: this runtime cannot give the command a terminal", "  hint: use pipes, as in 2>&1 | cat"}};
    case wire::StartStep::watcher:
      if (exited.error == EBUSY) {
        return {exit_status::failure,
                wire::Outcome::failed,
                {cat("error: command rules and watch_writes cannot be enforced, as ", wire::listener_is_taken),
                 "  hint: set networkingMode=nat in .wslconfig and run 'wsl --shutdown'; or set 'watch_writes: false' "
                 "and drop ask and deny rules for commands"}};
      }
      return {exit_status::failure,
              wire::Outcome::failed,
              {cat("error: system calls cannot be held here (", cause,
                   "), so command rules and watch_writes cannot be enforced"),
               "  hint: use Linux 5.9 or newer with runc or crun, or set 'watch_writes: false' and drop ask and deny "
               "rules for commands"}};
    default:
      return {
          exit_status::failure, wire::Outcome::failed, {cat("error: cannot start a process in the sandbox: ", cause)}};
  }
}

Conclusion own_exit(const wire::Exited& exited) {
  const int status = exited.wait_status;
  Conclusion result = WIFEXITED(status)
                          ? Conclusion{WEXITSTATUS(status), wire::Outcome::exited}
                          : Conclusion{exit_status::signal_base + WTERMSIG(status), wire::Outcome::signalled};
  if (exited.out_of_memory) result.outcome = wire::Outcome::out_of_memory;
  return result;
}

}  // namespace

Conclusion conclude(const Ending& ending, const Limits& limits, const Attempted& attempted) {
  if (const auto* exited = std::get_if<wire::Exited>(&ending)) {
    return exited->failed_step == wire::StartStep::none ? own_exit(*exited) : failure_to_start(*exited, attempted);
  }
  if (const auto* lost = std::get_if<Lost>(&ending)) {
    if (lost->out_of_memory) return {killed, wire::Outcome::out_of_memory, {memory_note(limits)}};
    return {exit_status::failure,
            wire::Outcome::lost,
            {cat("error: the sandbox ended before the command did: ", lost->why)}};
  }
  switch (std::get<Stopped>(ending)) {
    case Stopped::timeout:
      return {exit_status::timeout,
              wire::Outcome::timeout,
              {cat("timed out after ", format_duration(limits.timeout), "; raise the timeout with --timeout")}};
    case Stopped::output_limit:
      return {killed, wire::Outcome::output_limit};
    case Stopped::caller_left:
      break;
  }
  return {killed, wire::Outcome::caller_left};
}

Strings limits_reached(const wire::Exited& exited, const Limits& limits, const std::string& home) {
  Strings notes;
  if (exited.out_of_memory) notes.push_back(memory_note(limits));
  if (exited.out_of_pids)
    notes.push_back(cat("the limit of ", limits.pids, " processes was reached; raise limits.pids"));
  if (contains(exited.full_folders, "/dev/shm"))
    notes.push_back(cat("/dev/shm is full at ", format_size(limits.shm), "; raise limits.shm"));
  for (const std::string& folder : {std::string("/tmp"), home}) {
    if (contains(exited.full_folders, folder))
      notes.push_back(cat(folder, " is full: it holds half of the memory limit of ", format_size(limits.memory),
                          "; raise that with --memory"));
  }
  return notes;
}

}  // namespace keepup
