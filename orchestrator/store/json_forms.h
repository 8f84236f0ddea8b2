// Converts what the store keeps to and from JSON. Users' databases and scripts hold that JSON, so a member may be added
// but never renamed or dropped. The commands and the HTTP API print the same forms.
#pragma once

#include "base/json.h"
#include "store/approvals.h"
#include "store/events.h"
#include "store/registry.h"

namespace keepup {

Json to_json(const SandboxSummary& sandbox);
Json to_json(const SandboxDescription& sandbox);
Json to_json(const LiveSandbox& sandbox);
Json to_json(const Request& request);
Json to_json(const Approval& approval);
Json to_json(const Grant& grant);
Json to_json(const Person& person);
Json to_json(const DraftTestResult& result);
// The body of the event's record in the log.
Json to_json(const std::vector<wire::ListedChange>& changes);
Json to_json(const std::vector<wire::RefChange>& refs);
Json to_json(const LogEvent& event);

template <class Item>
Json::List to_json_list(const std::vector<Item>& items) {
  Json::List list;
  list.reserve(items.size());
  for (const Item& item : items) list.push_back(to_json(item));
  return list;
}

// In the parsers, a member that is missing keeps its default, and a name that this release does not know is an error.
SandboxSummary parse_sandbox_summary(const Json& json);
LiveSandbox parse_live_sandbox(const Json& json);
Request parse_request(const Json& json);
// Nothing for a kind of record that this release does not know.
std::optional<LogEvent> parse_event(std::string_view name, const Json& body);

}  // namespace keepup
