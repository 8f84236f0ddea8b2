#include "cli/command.h"
#include "client/connect.h"

namespace keepup::cli {
namespace {

int stop(const Arguments& /*arguments*/) {
  stop_daemons(current_environment());
  return 0;
}

}  // namespace

Commands daemon_commands() {
  return {{"daemon stop", "End every sandbox and spare, and stop keepupd", "keepup daemon stop", stop}};
}

}  // namespace keepup::cli
