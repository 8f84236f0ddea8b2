#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "base/sockets.h"
#include "guest/git_signer.h"
#include "guest/probe.h"
#include "guest/setup_runner.h"
#include "guest/supervisor.h"
#include "wire/ssh_format.h"

int main(int argc, char** argv) {
  using namespace keepup;
  try {
    if (argc > 1 && std::string_view(argv[1]) == "probe") return guest::probe(Strings(argv + 2, argv + argc));
    if (argc > 2 && std::string_view(argv[1]) == "setup")
      return guest::run_setup_steps(argv[2], wire::setup_steps(Strings(argv + 3, argv + argc)));
    if (const std::string name = base_name(argv[0]); name.starts_with(ssh::signer_prefix))
      return guest::sign_for_git(name.substr(ssh::signer_prefix.size()), Strings(argv + 1, argv + argc));
    // The guest kills every process that it can see. Outside a sandbox, those would be the user's.
    if (getpid() != 1) throw Error("keepup-guest runs only as the first process of a sandbox", "use 'keepup run'");
    Fd socket = connect_unix(child_of(wire::guest_folder, wire::link_name));
    if (!socket)
      return errno == ENOENT ? wire::link_missing : errno == EACCES ? wire::link_forbidden : exit_status::failure;
    wire::HostLink link(std::move(socket));
    guest::supervise(link);
    return 0;
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, render_error(error));
    return exit_status::failure;
  }
}
