#include "cli/collectors/record_facts.h"

#include <sys/utsname.h>

#include "cli/record_formats.h"
#include "rules/login_crossings.h"

namespace keepup::cli {
namespace {

// From "[SCHEME://]HOST[:PORT][/PATH]".
ServerAddress split_server(std::string_view text) {
  const auto [authority, path] = split_address(text);
  const std::size_t colon = authority.rfind(':');
  const auto port = colon == std::string::npos ? std::nullopt : parse_integer(authority.substr(colon + 1));
  const bool has_port = port && *port >= 0 && *port <= UINT16_MAX;
  return {
      .host = has_port ? authority.substr(0, colon) : authority, .port = has_port ? port : std::nullopt, .path = path};
}

}  // namespace

Exporter this_exporter() {
  utsname system{};
  uname(&system);
  return {system.nodename, KEEPUP_VERSION};
}

std::optional<CrossingKind> decided_kind(const Json& record) {
  return record["event"].text() == DecisionEvent::event ? find_name<CrossingKind>(record["kind"].text()) : std::nullopt;
}

ServerAddress server_of(const Json& record) {
  const std::string& event = record["event"].text();
  if (event == ConnectionEvent::event) return {record["host"].text(), record["port"].integer()};
  if (event == RouteEvent::event) return split_server(record["upstream"].text());
  const auto kind = decided_kind(record);
  if (!kind || !needs_network(*kind)) return {};
  const std::string& target = record["target"].text();
  const std::size_t space = target.find(' ');
  const std::string first = target.substr(0, space);
  const std::string second = space == std::string::npos ? "" : target.substr(space + 1);
  ServerAddress server = split_server(kind == CrossingKind::request ? second : first);
  if (kind == CrossingKind::request) server.method = first;
  if (kind == CrossingKind::push) {
    server.method = "POST";
    server.ref = second;
  }
  return server;
}

std::string path_of_record(const Json& record) {
  if (decided_kind(record) == CrossingKind::file_write)
    return written_path(record["target"].text(), record["args"].strings());
  const std::string& event = record["event"].text();
  return event == ProtectedEvent::event || event == UnmaskedEvent::event ? record["path"].text() : "";
}

std::string user_of(const ExportedRecord& exported) {
  const Json& record = exported.record;
  const Decider answerer = Decider::parse(record["answered_by"].text());
  if (answerer.is_person()) return answerer.user;
  if (record["actor"]["name"].is_text()) return record["actor"]["name"].text();
  return (record["user"].is_text() ? record : exported.run)["user"].text();
}

const Json& sandbox_of(const ExportedRecord& exported) {
  return (exported.record["event"].text() == ServiceEvent::event ? exported.record : exported.run)["sandbox"];
}

std::string short_message(const Json& record) {
  constexpr std::size_t longest = 1000;
  return printable(abridged(trim(record_message(record)), longest));
}

Concern concern_of(const Json& record) {
  const std::string& event = record["event"].text();
  if (event == ProtectedEvent::event || event == UnmaskedEvent::event) return Concern::breach;
  const bool is_refusal = record["decision"].text() == "deny" || record["unlisted_denials"].integer() > 0 ||
                          record["outcome"].text() == "refused" || record["error"].is_text() ||
                          ((event == ServiceEvent::event || event == ExitEvent::event) && record["reason"].is_text());
  return is_refusal ? Concern::refusal : Concern::none;
}

Json known_members(Json::Members members) {
  std::erase_if(members, [](const auto& member) {
    return member.second.is_null() || (member.second.is_text() && member.second.text().empty());
  });
  return members.empty() ? Json() : Json::object(std::move(members));
}

Json take_member(Json& object, std::string_view name) {
  Json value = object[name];
  object.erase(name);
  return value;
}

}  // namespace keepup::cli
