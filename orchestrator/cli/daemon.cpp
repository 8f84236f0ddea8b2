#include "cli/command.h"
#include "client/connect.h"

namespace keepup::cli {
namespace {

int stop(const Arguments& /*arguments*/) {
  const auto link = connect_daemon(current_environment(), IfAbsent::give_up);
  // A daemon that was already on its way out just hangs up.
  if (link && link->send(wire::StopDaemon{})) link->receive();
  return 0;
}

}  // namespace

Commands daemon_commands() {
  return {{"daemon stop", "End every sandbox and spare, and stop keepupd", "keepup daemon stop", stop}};
}

}  // namespace keepup::cli
