#include <fcntl.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/path.h"
#include "base/sockets.h"
#include "guest/git_signer.h"
#include "guest/probe.h"
#include "guest/remote/await_ports.h"
#include "guest/remote/closed_network.h"
#include "guest/remote/hand_over.h"
#include "guest/remote/remote_end.h"
#include "guest/setup_runner.h"
#include "guest/supervisor.h"
#include "wire/ssh_format.h"

namespace {

// Its number is given to /dev/null, so that nothing writes to the link by accident.
keepup::Fd take_stream(int number) {
  keepup::Fd stream = keepup::duplicate(number);
  dup2(keepup::Fd(open("/dev/null", O_RDWR | O_CLOEXEC)).get(), number);
  return stream;
}

// Nothing is destroyed, since other threads may still be at work.
[[noreturn]] void supervise_remotely(keepup::guest::HandedLink handed) {
  keepup::guest::RemoteEnd remote(std::move(handed.in), std::move(handed.out), handed.carrier);
  try {
    keepup::guest::supervise(remote.link(), &remote);
  } catch (const std::exception& error) {
    keepup::write_all(STDERR_FILENO, keepup::render_error(error));
    // The daemon hangs up when it has read why. A container's last output can be lost when it ends first.
    while (remote.link().receive()) {
    }
    _exit(keepup::exit_status::failure);
  }
  const std::string failure = remote.link().untyped().failure();
  if (!failure.empty()) keepup::write_all(STDERR_FILENO, keepup::render_error(keepup::Error(failure)));
  _exit(failure.empty() ? 0 : keepup::exit_status::failure);
}

// Run by mistake on someone's own machine, this would take its network away.
int close_pods_network() {
  if (keepup::programs_folder() != keepup::wire::boot_folder)
    throw keepup::Error("keepup-guest closes only the network of a pod that keepup has made");
  keepup::guest::close_network();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace keepup;
  try {
    if (argc > 1 && std::string_view(argv[1]) == "probe") return guest::probe(Strings(argv + 2, argv + argc));
    if (argc > 2 && std::string_view(argv[1]) == "setup")
      return guest::run_setup_steps(argv[2], wire::setup_steps(Strings(argv + 3, argv + argc)));
    if (const std::string name = base_name(argv[0]); name.starts_with(ssh::signer_prefix))
      return guest::sign_for_git(name.substr(ssh::signer_prefix.size()), Strings(argv + 1, argv + argc));
    const std::string_view mode = argc > 1 ? argv[1] : "";
    if (mode == "hand-over") guest::hand_over_link();
    if (mode == "await-ports") return guest::await_ports(Strings(argv + 2, argv + argc));
    if (mode == "close-network") return close_pods_network();
    // The guest kills every process that it can see. Outside a sandbox, those would be the user's.
    if (getpid() != 1) throw Error("keepup-guest runs only as the first process of a sandbox", "use 'keepup run'");
    if (mode == "attached") supervise_remotely({take_stream(STDIN_FILENO), take_stream(STDOUT_FILENO)});
    if (mode == "await-link") supervise_remotely(guest::await_link());
    Fd socket = connect_unix(child_of(wire::guest_folder, wire::link_name));
    if (!socket) return errno == EACCES ? wire::link_forbidden : errno == ENOENT ? wire::link_missing : wire::link_dead;
    wire::HostLink link(std::move(socket));
    guest::supervise(link);
    return 0;
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, render_error(error));
    return exit_status::failure;
  }
}
