#include "gate/describe.h"

namespace keepup {

std::string describe_sandbox(const Json& sandbox) {
  return cat(sandbox["backend"].text(), ", profile ", sandbox["profile"].text(), ": ", sandbox["mode"].text(),
             ", approval ", sandbox["approval"].text(), ", network ", sandbox["network"].text());
}

Strings describe_approval(const Approval& approval) {
  const Json& details = approval.details;
  const std::string& rule = details["rule"].text();
  Strings lines{cat(details["kind"].text(), ": ", details["target"].text()),
                cat("tool:    ", details["tool"].text()),
                cat("args:    ", shell_line(details["args"].strings())),
                cat("reason:  ", details["reason"].text(), rule.empty() ? "" : cat(" (rule ", rule, ")")),
                cat("sandbox: ", describe_sandbox(details["sandbox"])),
                cat("project: ", approval.project)};
  if (!details["mount"].is_null())
    lines.push_back(cat("mounts:  ", details["mount"].text(), ", writable, on the next run"));
  for (std::string& line : lines) line = printable(line);
  return lines;
}

std::string resolve_command(const std::string& short_id) {
  return cat("keepup approvals resolve ", short_id, " --allow");
}

}  // namespace keepup
