#include "cli/collectors/otlp.h"

namespace keepup::cli {
namespace {

// An initializer list would copy the value, and these values are deep.
Json object_of_one(const char* name, Json value) {
  Json object;
  object.set(name, std::move(value));
  return object;
}

Json list_of_one(Json value) {
  Json::List list;
  list.push_back(std::move(value));
  return list;
}

Json key_values(const Json& object);

// OTLP's `AnyValue`. Its JSON has 64-bit integers as text.
Json any_value(const Json& value) {
  if (value.is_null()) return Json::object();
  if (value.is_text()) return object_of_one("stringValue", value);
  if (value.is_boolean()) return object_of_one("boolValue", value);
  if (value.is_integer()) return object_of_one("intValue", cat(value.integer()));
  if (value.is_object()) return object_of_one("kvlistValue", object_of_one("values", key_values(value)));
  if (!value.is_list()) return object_of_one("doubleValue", value);
  Json::List items;
  for (const Json& item : value.list()) items.push_back(any_value(item));
  return object_of_one("arrayValue", object_of_one("values", std::move(items)));
}

Json key_values(const Json& object) {
  Json::List pairs;
  for (const auto& [name, value] : object.members()) {
    if (!value.is_null()) pairs.push_back(std::move(object_of_one("key", name).set("value", any_value(value))));
  }
  return pairs;
}

Json resource_attributes(const ExportedRecord& exported, const Exporter& exporter) {
  const Json& sandbox = sandbox_of(exported);
  return known_members({{"service.name", "keepup"},
                        {"service.version", exporter.version},
                        {"host.name", exporter.host_name},
                        {"container.id", sandbox["container_id"]},
                        {"container.image.name", sandbox["image"]},
                        {"container.image.id", sandbox["image_id"]},
                        {"k8s.cluster.name", sandbox["cluster"]},
                        {"k8s.namespace.name", sandbox["namespace"]},
                        {"k8s.pod.name", sandbox["pod"]},
                        {"k8s.node.name", sandbox["node"]}});
}

// A member of one kind of record, and the name that the semantic conventions have for it.
struct ConventionalName {
  std::string_view event;
  const char* member;
  const char* attribute;
};
constexpr std::array<ConventionalName, 9> conventional_names{{
    {RunEvent::event, "command", "process.command_line"},
    {RunEvent::event, "argv", "process.command_args"},
    {ServiceEvent::event, "command", "process.command_line"},
    {ExitEvent::event, "status", "process.exit.code"},
    {DecisionEvent::event, "rule", "security_rule.name"},
    {ConnectionEvent::event, "address", "network.peer.address"},
    {RouteEvent::event, "input_tokens", "gen_ai.usage.input_tokens"},
    {RouteEvent::event, "cached_input_tokens", "gen_ai.usage.cache_read.input_tokens"},
    {RouteEvent::event, "output_tokens", "gen_ai.usage.output_tokens"},
}};

Json record_attributes(const ExportedRecord& exported) {
  const Json& record = exported.record;
  const ServerAddress server = server_of(record);
  const auto kind = decided_kind(record);
  // The conventions keep this attribute to a closed list, so that a client cannot flood an index with methods.
  const bool is_usual_method = contains(
      std::array{"", "CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"}, server.method);
  Json attributes = known_members({{"log.record.uid", record["hash"]},
                                   {"user.name", user_of(exported)},
                                   {"server.address", server.host},
                                   {"server.port", server.port ? Json(*server.port) : Json()},
                                   {"http.request.method", is_usual_method ? server.method : "_OTHER"},
                                   {"http.request.method_original", is_usual_method ? "" : server.method},
                                   {"url.path", server.path},
                                   {"vcs.ref.head.name", server.ref},
                                   {"file.path", path_of_record(record)},
                                   {"process.command_line", kind == CrossingKind::command ? record["target"] : Json()},
                                   {"gen_ai.tool.name", kind == CrossingKind::tool ? record["tool"] : Json()}});
  for (const auto& [name, value] : record.members()) {
    if (name == "time" || (name == "run" && value.text().empty())) continue;
    if (name == "sandbox") {
      for (const auto& [inner, held] : value.members()) attributes.set(cat("keepup.sandbox.", inner), held);
      continue;
    }
    std::string attribute = cat("keepup.", name);
    for (const ConventionalName& known : conventional_names) {
      if (known.event == record["event"].text() && known.member == name) attribute = known.attribute;
    }
    attributes.set(attribute, value);
  }
  return attributes;
}

}  // namespace

Json otlp_logs(const ExportedRecord& exported, const Exporter& exporter) {
  constexpr std::array<std::pair<int, const char*>, 3> severities{{{9, "INFO"}, {13, "WARN"}, {17, "ERROR"}}};
  const auto& severity = severities.at(static_cast<std::size_t>(concern_of(exported.record)));
  const std::string time_ns = cat(exported.time_ms, "000000");
  Json log_record = Json::object({{"timeUnixNano", time_ns},
                                  {"observedTimeUnixNano", time_ns},
                                  {"severityNumber", severity.first},
                                  {"severityText", severity.second},
                                  {"eventName", cat("keepup.", exported.record["event"].text())},
                                  {"body", any_value(short_message(exported.record))}});
  log_record.set("attributes", key_values(record_attributes(exported)));
  Json scope_logs = object_of_one("scope", Json::object({{"name", "keepup.audit"}, {"version", exporter.version}}));
  scope_logs.set("logRecords", list_of_one(std::move(log_record)));
  Json resource_logs =
      object_of_one("resource", object_of_one("attributes", key_values(resource_attributes(exported, exporter))));
  resource_logs.set("scopeLogs", list_of_one(std::move(scope_logs)));
  return object_of_one("resourceLogs", list_of_one(std::move(resource_logs)));
}

}  // namespace keepup::cli
