// Usage: keepup-bench-floor call SOCKET
//        keepup-bench-floor daemon SOCKET run|exec [BUBBLEWRAP...]
//        keepup-bench-floor guest SOCKET COMMAND [ARG...]
//
// keepup's three programs, cut down to the hand-overs between them. A caller hands over a pipe. The daemon
// syncs one record to disk. The guest starts the command in a process that was waiting for it. After a `run`, the
// daemon kills the guest before it answers. There is no profile, policy, history or look at the host.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "base/sockets.h"
#include "base/subprocess.h"
#include "wire/unix_link.h"

namespace {

using namespace keepup;

wire::Frame next_frame(wire::Link& link) {
  std::optional<wire::Frame> frame = link.receive();
  if (!frame) throw Error("the other end has gone");
  return std::move(*frame);
}

int be_caller(const std::string& socket) {
  wire::UnixLink daemon(connect_unix(socket));
  const Pipe output = make_pipe();
  daemon.send("start", {output.write.get()});
  return next_frame(daemon).bytes == "0" ? 0 : 1;
}

// A guest connects before the caller does, unless `bubblewrap` is there to start one.
[[noreturn]] void be_daemon(const std::string& socket, bool kills, const Strings& bubblewrap) {
  std::signal(SIGCHLD, SIG_IGN);
  const Fd listener = listen_unix(socket);
  const Fd log(open(cat(socket, ".log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  std::optional<wire::UnixLink> guest;
  for (write_all(STDOUT_FILENO, "listening\n");;) {
    if (!guest && bubblewrap.empty()) {
      guest.emplace(accept_from(listener.get()));
      write_all(STDOUT_FILENO, "ready\n");
    }
    wire::UnixLink caller(accept_from(listener.get()));
    const wire::Frame request = next_frame(caller);
    if (!write_all(log.get(), request.bytes) || fdatasync(log.get()) != 0) throw system_error("cannot log");
    if (!guest) {
      start_process({.argv = bubblewrap}, {STDIN_FILENO, STDERR_FILENO, STDERR_FILENO});
      guest.emplace(accept_from(listener.get()));
    }
    guest->send(request.bytes, numbers_of(request.fds));
    const wire::Frame status = next_frame(*guest);
    if (const pid_t pid = kills ? peer_of(guest->fd()).pid : 0; pid > 0) kill(pid, SIGKILL);
    caller.send(status.bytes, {});
    if (kills) guest.reset();
  }
}

int be_guest(const std::string& socket, const Strings& command) {
  wire::UnixLink daemon(connect_unix(socket));
  for (int status = 0;;) {
    const pid_t child = fork();
    if (child == 0) {
      dup2(next_frame(daemon).fds.at(0).get(), STDOUT_FILENO);
      execv(command.at(0).c_str(), c_strings(command).data());
      return 1;
    }
    if (waitpid(child, &status, 0) < 0 || !daemon.send(cat(status), {})) return 1;
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const Strings words(argv + 1, argv + argc);
    const std::string& socket = words.at(1);
    if (words[0] == "call") return be_caller(socket);
    if (words[0] == "guest") return be_guest(socket, {words.begin() + 2, words.end()});
    const bool kills = words.at(2) == "run";
    be_daemon(socket, kills, {words.begin() + 3, words.end()});
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, cat(error.what(), '\n'));
    return 1;
  }
}
