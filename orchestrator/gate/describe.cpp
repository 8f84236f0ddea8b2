#include "gate/describe.h"

#include "store/json_forms.h"

namespace keepup {

Strings describe_approval(const Approval& approval) {
  const Request& request = approval.request;
  const Crossing& crossing = request.crossing;
  Strings lines{cat(name_of(crossing.kind), ": ", crossing.target),
                cat("tool:    ", crossing.tool),
                cat("args:    ", shell_line(crossing.args)),
                cat("reason:  ", request.reason, request.rule.empty() ? "" : cat(" (rule ", request.rule, ")")),
                cat("sandbox: ", request.sandbox.text()),
                cat("project: ", approval.project)};
  if (!request.sandbox.opened_hosts.empty())
    lines.push_back(cat("TLS:     opened for ", join(request.sandbox.opened_hosts, ", ")));
  if (!request.labels.note.empty()) lines.push_back(cat("its own words: ", request.labels.note));
  if (!request.mount.empty()) lines.push_back(cat("mounts:  ", request.mount, ", writable, on the next run"));
  for (std::string& line : lines) line = printable(line);
  return lines;
}

std::string resolve_command(const std::string& short_id) {
  return cat("keepup approvals resolve ", short_id, " --allow");
}

const std::string& thread_of(const Request& request) {
  return request.labels.thread.empty() ? request.sandbox.id : request.labels.thread;
}

std::string approval_event(const Approval& approval) {
  const Request& request = approval.request;
  const Json ids =
      Json::object({{"threadId", thread_of(request)},
                    {"runId", request.labels.caller_run.empty() ? request.run : request.labels.caller_run}});
  Json value =
      Json::object({{"approvalId", approval.crossing},
                    {"title", cat("Allow ", name_of(request.crossing.kind), ' ', request.crossing.target, '?')},
                    {"shortId", approval.short_id},
                    {"project", approval.project}});
  const Json details = to_json(request);
  for (const char* key : {"kind", "target", "tool", "args", "reason", "rule", "note", "sandbox"})
    value.set(key, details[key]);
  return Json::object({{"type", "CUSTOM"},
                       {"name", "approval-requested"},
                       {"value", value},
                       {"timestamp", approval.asked_ms},
                       {"metadata", Json::object({{"tanstack", ids}})}})
      .merge(ids)
      .dump();
}

}  // namespace keepup
