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
  if (!details["note"].is_null()) lines.push_back(cat("its own words: ", details["note"].text()));
  if (!details["mount"].is_null())
    lines.push_back(cat("mounts:  ", details["mount"].text(), ", writable, on the next run"));
  for (std::string& line : lines) line = printable(line);
  return lines;
}

std::string resolve_command(const std::string& short_id) {
  return cat("keepup approvals resolve ", short_id, " --allow");
}

Json approval_event(const Approval& approval) {
  const Json& details = approval.details;
  const Json ids =
      Json::object({{"threadId", details["thread"].is_null() ? details["sandbox"]["id"] : details["thread"]},
                    {"runId", details["caller_run"].is_null() ? details["run"] : details["caller_run"]}});
  Json value = Json::object({{"approvalId", approval.crossing},
                             {"title", cat("Allow ", details["kind"].text(), ' ', details["target"].text(), '?')},
                             {"shortId", approval.short_id},
                             {"project", approval.project}});
  for (const char* key : {"kind", "target", "tool", "args", "reason", "rule", "note", "sandbox"})
    value.set(key, details[key]);
  return Json::object({{"type", "CUSTOM"},
                       {"name", "approval-requested"},
                       {"value", value},
                       {"timestamp", approval.asked_ms},
                       {"metadata", Json::object({{"tanstack", ids}})}})
      .merge(ids);
}

}  // namespace keepup
