#include "cli/collectors/ocsf_types.h"

#include "cli/collectors/record_facts.h"

namespace keepup::cli {
namespace {

OcsfType other_activity(OcsfClass of_class, const std::string& name) {
  return {of_class, 99, name.empty() ? "Other" : name};
}

// `verb` is the first argument of a decision on a write.
OcsfType file_activity(const std::string& verb) {
  if (verb == "mkdir" || verb == "link" || verb == "symlink") return {OcsfClass::file, 1, "Create"};
  if (verb == "remove" || verb == "rmdir") return {OcsfClass::file, 4, "Delete"};
  if (verb == "rename") return {OcsfClass::file, 5, "Rename"};
  if (verb == "touch") return {OcsfClass::file, 6, "Set Attributes"};
  if (verb == "chmod" || verb == "chown") return {OcsfClass::file, 7, "Set Security"};
  return {OcsfClass::file, 3, "Update"};
}

// Version 1.5.0 has no activity for PATCH.
OcsfType http_activity(const std::string& method) {
  int id = 0;
  for (const char* caption : {"Connect", "Delete", "Get", "Head", "Options", "Post", "Put", "Trace"}) {
    ++id;
    if (upper(caption) == method) return {OcsfClass::http, id, caption};
  }
  return other_activity(OcsfClass::http, method);
}

// The activity is what was tried. Whether it was allowed is said by the `security_control` profile.
OcsfType decided_activity(const Json& record) {
  const auto kind = decided_kind(record);
  if (kind == CrossingKind::network) return {OcsfClass::network, 1, "Open"};
  if (kind == CrossingKind::request || kind == CrossingKind::push) return http_activity(server_of(record).method);
  if (kind == CrossingKind::command) return {OcsfClass::process, 1, "Launch"};
  if (kind != CrossingKind::file_write) return other_activity(OcsfClass::api, record["kind"].text());
  const Json::List& args = record["args"].list();
  return file_activity(args.empty() ? "" : args.front().text());
}

OcsfType draft_activity(const std::string& action) {
  if (action == "publish") return {OcsfClass::entity, 1, "Create"};
  if (action == "activate") return {OcsfClass::entity, 10, "Activate"};
  if (action == "discard") return {OcsfClass::entity, 4, "Delete"};
  return other_activity(OcsfClass::entity, action);
}

}  // namespace

OcsfType ocsf_type_of(const ExportedRecord& exported) {
  const Json& record = exported.record;
  const std::string& event = record["event"].text();
  if (event == DecisionEvent::event) return decided_activity(record);
  // These actions are runs in the log, but start no command.
  const std::string& action = exported.run["action"].text();
  if ((event == RunEvent::event || event == ExitEvent::event) && contains(std::array{"up", "check", "apply"}, action))
    return other_activity(OcsfClass::process, event == RunEvent::event ? action : event);
  const bool has_failed = concern_of(record) == Concern::refusal;
  if (event == RunEvent::event || (event == ServiceEvent::event && !has_failed))
    return {OcsfClass::process, 1, "Launch"};
  if (event == ExitEvent::event || event == ServiceEvent::event) return {OcsfClass::process, 2, "Terminate"};
  if (event == StartEvent::event) return {OcsfClass::lifecycle, 3, "Start"};
  if (event == DownEvent::event) return {OcsfClass::lifecycle, 4, "Stop"};
  if (event == ConnectionEvent::event)
    return has_failed ? OcsfType{OcsfClass::network, 4, "Fail"} : OcsfType{OcsfClass::network, 6, "Traffic"};
  if (event == RouteEvent::event) return other_activity(OcsfClass::api, event);
  if (event == ChangesEvent::event) return {OcsfClass::file, 3, "Update"};
  if (event == HistoryEvent::event) return other_activity(OcsfClass::file, record["action"].text());
  if (event == ProtectedEvent::event || event == UnmaskedEvent::event) return {OcsfClass::finding, 1, "Create"};
  if (event == AnswerEvent::event) return {OcsfClass::entity, 1, "Create"};
  if (event == RevokeEvent::event) return {OcsfClass::entity, 4, "Delete"};
  if (event == DraftEvent::event) return draft_activity(record["action"].text());
  if (event == PruneEvent::event) return {OcsfClass::event_log, 1, "Clear"};
  return other_activity(OcsfClass::base, event);
}

const char* class_caption(OcsfClass of_class) {
  switch (of_class) {
    case OcsfClass::file:
      return "File System Activity";
    case OcsfClass::process:
      return "Process Activity";
    case OcsfClass::event_log:
      return "Event Log Activity";
    case OcsfClass::finding:
      return "Detection Finding";
    case OcsfClass::entity:
      return "Entity Management";
    case OcsfClass::network:
      return "Network Activity";
    case OcsfClass::http:
      return "HTTP Activity";
    case OcsfClass::lifecycle:
      return "Application Lifecycle";
    case OcsfClass::api:
      return "API Activity";
    case OcsfClass::base:
      break;
  }
  return "Base Event";
}

const char* category_caption(OcsfClass of_class) {
  constexpr std::array captions{
      "Uncategorized", "System Activity",     "Findings", "Identity & Access Management", "Network Activity",
      "Discovery",     "Application Activity"};
  return captions.at(static_cast<std::size_t>(of_class) / 1000);
}

}  // namespace keepup::cli
