#include "cli/context.h"
#include "cli/report.h"
#include "digest/state_names.h"
#include "store/service_logs.h"

namespace keepup::cli {
namespace {

int show_service_log(const Arguments& arguments) {
  const Caller caller = current_caller();
  const bool names_sandbox = !arguments.second_operand.empty();
  const std::string& service = names_sandbox ? arguments.second_operand : arguments.operand;
  if (service.empty()) throw Error("no service is named", "for example: keepup logs db, or keepup logs dev db");
  const Strings lines =
      split(read_service_log(service_logs_folder(caller.folders, caller.workspace),
                             names_sandbox ? std::optional(arguments.operand) : std::nullopt, service),
            '\n');
  if (arguments.has("--json")) {
    print_json(Json::object({{"service", service}, {"lines", lines}}));
    return 0;
  }
  for (const std::string& line : lines) print_line(replace_all(line, "\t", "    "));
  return 0;
}

}  // namespace

Commands logs_commands() {
  return {{"logs",
           "Show what a service has printed, in the sandbox of that name or else in the last one",
           "keepup logs dev db",
           show_service_log,
           {json_option()},
           "[NAME] [SERVICE]"}};
}

}  // namespace keepup::cli
