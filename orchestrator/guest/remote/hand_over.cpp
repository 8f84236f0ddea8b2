#include "guest/remote/hand_over.h"

#include <unistd.h>

#include "base/error.h"
#include "base/signals.h"
#include "base/sockets.h"
#include "guest/privileges.h"
#include "wire/unix_link.h"

namespace keepup::guest {
namespace {

// No other container of the pod has this folder.
constexpr const char* meeting_place = "/dev/shm/keepup-link";

}  // namespace

HandedLink await_link() {
  const Fd listener = listen_unix(meeting_place);
  if (!wait_readable(listener.get(), std::chrono::minutes(5))) throw Error("keepupd has not come for this sandbox");
  Fd socket = accept_from(listener.get());
  unlink(meeting_place);
  const pid_t carrier = peer_of(socket.get()).pid;
  auto frame = wire::UnixLink(std::move(socket)).receive();
  if (!frame || frame->fds.size() != 2) throw Error("the link was not handed over");
  return {std::move(frame->fds[0]), std::move(frame->fds[1]), carrier};
}

void hand_over_link() {
  Fd socket;
  for (int tries = 2000; !(socket = connect_unix(meeting_place)); usleep(5'000)) {
    if (--tries == 0) throw system_error("the sandbox's first process is not waiting for its link");
  }
  drop_capabilities();
  block_all_signals();
  wire::UnixLink(std::move(socket)).send({}, {STDIN_FILENO, STDOUT_FILENO});
  // Its stderr stays open, as containerd ends an exec's stdin when any of its output ends.
  for (const int number : {STDIN_FILENO, STDOUT_FILENO}) close(number);
  for (;;) pause();
}

}  // namespace keepup::guest
