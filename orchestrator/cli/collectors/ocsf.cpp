#include "cli/collectors/ocsf.h"

#include "base/path.h"
#include "cli/collectors/ocsf_types.h"

namespace keepup::cli {
namespace {

// Null before the run has a container. The schema wants an id in both objects.
Json ocsf_container(const Json& sandbox) {
  if (sandbox["container_id"].text().empty()) return {};
  const bool has_image = !sandbox["image_id"].text().empty();
  return known_members(
      {{"uid", sandbox["container_id"]},
       {"name", sandbox["name"]},
       {"image", has_image ? known_members({{"uid", sandbox["image_id"]}, {"name", sandbox["image"]}}) : Json()},
       {sandbox["pod"].is_text() ? "orchestrator" : "runtime", sandbox["backend"]}});
}

// An address can be spelled with up to 45 characters, and a collector may drop an event whose `ip` is too long.
bool fits_ocsf_ip(const std::string& text) {
  constexpr std::size_t longest = 40;
  return text.size() <= longest && classify_address(text);
}

// The field that a host belongs in. A sandbox may have tried any text, and only `name` is meant to hold that.
const char* ocsf_host_field(const std::string& host) {
  if (fits_ocsf_ip(host)) return "ip";
  return only_has(host, "-_.") ? "hostname" : "name";
}

Json ocsf_server(const ServerAddress& server) {
  const std::string host = server.host.empty() ? "unknown" : server.host;
  return known_members({{server.host.empty() ? "name" : ocsf_host_field(host), host},
                        {"port", server.port ? Json(*server.port) : Json()}});
}

// Fills one event from one record, and keeps the members that it has not found a field for.
class OcsfBuilder {
 public:
  OcsfBuilder(const ExportedRecord& exported, const Exporter& exporter)
      : exported_(exported),
        exporter_(exporter),
        record_(exported.record),
        name_(record_["event"].text()),
        type_(ocsf_type_of(exported)),
        rest_(record_) {}

  Json build() && {
    add_classification();
    add_metadata();
    add_actor();
    if (name_ == DecisionEvent::event) add_security_control();
    switch (type_.of_class) {
      case OcsfClass::file:
        add_file();
        break;
      case OcsfClass::process:
        add_process();
        break;
      case OcsfClass::event_log:
        put("log_name", "keepup");
        break;
      case OcsfClass::finding:
        add_finding();
        break;
      case OcsfClass::entity:
        add_entity();
        break;
      case OcsfClass::network:
        add_network();
        break;
      case OcsfClass::http:
        add_http();
        break;
      case OcsfClass::lifecycle:
        put("app", known_members({{"name", "keepup sandbox"}, {"vendor_name", "keepup"}, {"uid", record_["run"]}}));
        break;
      case OcsfClass::api:
        add_api();
        break;
      case OcsfClass::base:
        break;
    }
    put("status_detail", take("reason"));
    if (!rest_.members().empty()) put("unmapped", std::move(rest_));
    return std::move(event_);
  }

 private:
  Json take(std::string_view member) { return take_member(rest_, member); }
  void put(const char* field, Json value) {
    if (!value.is_null()) event_.set(field, std::move(value));
  }

  void put_status(bool is_success) {
    put("status_id", is_success ? 1 : 2);
    put("status", is_success ? "Success" : "Failure");
  }

  void add_classification() {
    constexpr std::array severities{"Informational", "Low", "Medium"};
    const auto concern = static_cast<std::size_t>(concern_of(record_));
    const int class_uid = static_cast<int>(type_.of_class);
    event_ = Json::object({{"time", exported_.time_ms},
                           {"category_uid", class_uid / 1000},
                           {"category_name", category_caption(type_.of_class)},
                           {"class_uid", class_uid},
                           {"class_name", class_caption(type_.of_class)},
                           {"activity_id", type_.activity_id},
                           {"activity_name", type_.activity_name},
                           {"type_uid", class_uid * 100 + type_.activity_id},
                           {"severity_id", concern + 1},
                           {"severity", severities.at(concern)},
                           {"message", short_message(record_)}});
  }

  void add_metadata() {
    Strings profiles{"container", "host"};
    if (name_ == DecisionEvent::event) profiles.emplace_back("security_control");
    const Json product = Json::object({{"name", "keepup"}, {"vendor_name", "keepup"}, {"version", exporter_.version}});
    put("metadata", known_members({{"version", "1.5.0"},
                                   {"product", product},
                                   {"profiles", profiles},
                                   {"log_name", "keepup"},
                                   {"uid", take("hash")},
                                   {"sequence", take("seq")},
                                   {"correlation_uid", take("run")},
                                   {"event_code", take("event")},
                                   {"original_time", take("time")}}));
    put("device", ocsf_server({.host = exporter_.host_name}).set("type_id", 0));
  }

  // The log has no process ids, so the run's id stands for its command.
  Json process_of_run() const {
    if (record_["run"].text().empty()) return {};
    return known_members({{"uid", record_["run"]},
                          {"cmd_line", exported_.run["command"]},
                          {"container", ocsf_container(exported_.run["sandbox"])}});
  }

  void add_actor() {
    // In these two records the run's command is what is acted on.
    const Json process = name_ == RunEvent::event || name_ == ExitEvent::event ? Json() : process_of_run();
    put("actor", known_members({{"user", known_members({{"name", user_of(exported_)}})},
                                {"process", process},
                                {"app_name", process.is_null() ? "keepup" : ""}}));
    rest_.erase("user");
  }

  void add_security_control() {
    const bool is_allowed = take("decision").text() == "allow";
    put("action_id", is_allowed ? 1 : 2);
    put("action", is_allowed ? "Allowed" : "Denied");
    put("disposition_id", is_allowed ? 1 : 2);
    put("disposition", is_allowed ? "Allowed" : "Blocked");
    put("policy", known_members({{"name", take("rule")}}));
    // What is allowed may still fail, so only a denial has a status.
    if (!is_allowed) put_status(false);
  }

  void add_file() {
    constexpr int unknown_type = 0;
    constexpr int folder_type = 2;
    // A step, or an action on the history, is about the whole workspace.
    const bool is_one_file = name_ == DecisionEvent::event;
    const std::string path = is_one_file                    ? path_of_record(record_)
                             : name_ == ChangesEvent::event ? exported_.run["workspace"].text()
                                                            : record_["project"].text();
    put("file",
        Json::object(
            {{"name", base_name(path)}, {"path", path}, {"type_id", is_one_file ? unknown_type : folder_type}}));
  }

  void add_process() {
    const std::string& run = record_["run"].text();
    if (name_ == ExitEvent::event) {
      put("process", process_of_run());
      put_status(record_["status"].integer() == 0);
      put("exit_code", take("status"));
      put("duration", take("duration_ms"));
      return;
    }
    const bool is_decision = name_ == DecisionEvent::event;
    const bool is_service = name_ == ServiceEvent::event;
    const std::string uid = is_decision  ? cat(run, '/', record_["seq"].integer())
                            : is_service ? cat(run, '/', record_["service"].text())
                                         : run;
    put("process", known_members({{"uid", uid},
                                  {"name", take(is_service ? "service" : "tool")},
                                  {"cmd_line", is_decision ? record_["target"] : take("command")},
                                  {"container", ocsf_container(sandbox_of(exported_))}}));
    if (is_service && concern_of(record_) == Concern::refusal) put_status(false);
  }

  void add_finding() {
    const char* title = name_ == ProtectedEvent::event ? "A protected path changed or could not be checked"
                                                       : "A hidden path may have been readable";
    put("finding_info", known_members({{"uid", record_["hash"]}, {"title", title}, {"types", Strings{name_}}}));
    put("resources", Json::List{known_members({{"name", take("path")}, {"type", "file"}})});
    put("is_alert", true);
  }

  void add_entity() {
    if (name_ != DraftEvent::event) return put("entity", known_members({{"uid", take("id")}, {"type", "grant"}}));
    put("entity", known_members({{"name", take("name")}, {"type", "profile"}, {"version", take("version")}}));
    put_status(record_["outcome"].text() == "done");
  }

  void add_source() {
    Json source = ocsf_server({.host = exporter_.host_name});
    put("src_endpoint", source.merge(known_members({{"container", ocsf_container(sandbox_of(exported_))}})));
  }

  void add_network() {
    add_source();
    Json server = ocsf_server(server_of(record_));
    if (name_ == ConnectionEvent::event) {
      rest_.erase("host").erase("port");
      if (fits_ocsf_ip(record_["address"].text())) server.set("ip", take("address"));
      put("count", take("count"));
      // The log adds up the connections' times, which is no span of time if there were several.
      if (record_["count"].integer() == 1) put("duration", take("duration_ms"));
      put("traffic", known_members({{"bytes", record_["bytes_sent"].integer() + record_["bytes_received"].integer()},
                                    {"bytes_out", take("bytes_sent")},
                                    {"bytes_in", take("bytes_received")}}));
      put_status(record_["error"].is_null());
      put("status_detail", take("error"));
    }
    put("dst_endpoint", std::move(server));
  }

  void add_http() {
    add_network();
    const ServerAddress server = server_of(record_);
    const Json& endpoint = event_["dst_endpoint"];
    const Json url = known_members({{"hostname", endpoint["hostname"]},
                                    {"port", endpoint["port"]},
                                    {"path", server.path.empty() ? "/" : server.path}});
    // The schema lists the methods that this field may hold.
    const bool is_listed = type_.activity_id != 99;
    put("http_request", known_members({{"http_method", is_listed ? server.method : ""}, {"url", url}}));
  }

  void add_api() {
    add_source();
    const bool is_route = name_ == RouteEvent::event;
    // A tool's name says more than the word "tool" does.
    const std::string operation = decided_kind(record_) == CrossingKind::tool ? record_["tool"].text() : "";
    put("api", known_members({{"operation", operation.empty() ? type_.activity_name : operation},
                              {"service", known_members({{"name", take("route")}})}}));
    if (is_route) put("dst_endpoint", ocsf_server(server_of(record_)));
  }

  const ExportedRecord& exported_;
  const Exporter& exporter_;
  const Json& record_;
  const std::string& name_;  // of the kind of record
  OcsfType type_;
  Json rest_;
  Json event_;
};

}  // namespace

Json ocsf_event(const ExportedRecord& exported, const Exporter& exporter) {
  return OcsfBuilder(exported, exporter).build();
}

}  // namespace keepup::cli
