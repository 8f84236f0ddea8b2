#include "store/json_forms.h"

#include "store/json_members.h"

namespace keepup {

namespace json_members {

template <class Io>
void members(Io& io, SandboxSummary& value) {
  io.always("id", value.id);
  io.or_null("name", value.name);
  io.always("backend", value.backend);
  io.always("profile", value.profile);
  io.always("mode", value.mode);
  io.always("approval", value.approval);
  io.always("network", value.network);
  if (io.when(!value.opened_hosts.empty())) io.always("opened_hosts", value.opened_hosts);
}

template <class Io>
void members(Io& io, MountSummary& value) {
  io.always("path", value.path);
  io.always("access", value.access);
  io.always("role", value.role);
}

template <class Io>
void members(Io& io, Limits& value) {
  io.or_null("timeout_ms", value.timeout);
  io.or_null("memory", value.memory);
  io.or_null("pids", value.pids);
  io.or_null("cpus", value.cpus);
  io.or_null("shm", value.shm);
  io.or_null("output", value.output);
  io.or_null("egress", value.egress);
  io.or_null("cache", value.cache);
}

struct NoMembers {};
template <class Io>
void members(Io& /*io*/, NoMembers& /*value*/) {}

template <class Io>
void members(Io& io, SandboxDescription& value) {
  SandboxSummary& summary = value.summary;
  const bool is_bypass = !value.limits;
  io.always("backend", summary.backend);
  io.always("profile", summary.profile);
  if (io.when(!is_bypass)) io.or_null("version", value.version);
  io.always("mode", summary.mode);
  io.always("approval", summary.approval);
  io.always("network", summary.network);
  if (io.when(!summary.opened_hosts.empty())) io.always("opened_hosts", summary.opened_hosts);
  // A run is described before it has a container. An export fills these in from its `start` record.
  StartEvent::Ids not_yet;
  io.or_null("container_id", not_yet.container_id);
  io.or_null("image", value.image);
  io.or_null("image_id", not_yet.image_id);
  io.always("mounts", value.mounts);
  NoMembers none;
  io.when(!is_bypass) ? io.always("limits", value.limits) : io.always("limits", none);
  if (!io.when(!summary.id.empty())) return;
  io.always("id", summary.id);
  io.or_null("name", summary.name);
}

template <class Io>
void members(Io& io, LiveSandbox& value) {
  members(io, value.summary);
  io.always("workspace", value.workspace);
  io.always("container_id", value.container_id);
  io.or_null("job", value.job);
  io.always("started", value.started);
  io.or_null("command", value.command);
}

template <class Io>
void members(Io& io, Crossing& value) {
  io.always("kind", value.kind);
  io.always("target", value.target);
  io.always("tool", value.tool);
  io.always("args", value.args);
}

template <class Io>
void members(Io& io, Request& value) {
  members(io, value.crossing);
  io.or_null("rule", value.rule);
  io.always("reason", value.reason);
  io.always("run", value.run);
  io.always("sandbox", value.sandbox);
  io.if_set("thread", value.labels.thread);
  io.if_set("caller_run", value.labels.caller_run);
  io.if_set("note", value.labels.note);
  io.if_set("folder", value.folder);
  io.if_set("mount", value.mount);
}

template <class Io>
void members(Io& io, RunEvent& value) {
  io.always("action", value.action);
  io.always("command", value.command);
  io.always("argv", value.argv);
  io.always("workspace", value.workspace);
  io.always("user", value.user);
  io.always("variables", value.variables);
  io.always("sandbox", value.sandbox);
}

template <class Io>
void members(Io& io, StartEvent::Ids& value) {
  io.always("container_id", value.container_id);
  io.always("image_id", value.image_id);
  io.if_set("engine", value.location.engine);
  io.if_set("cluster", value.location.cluster);
  io.if_set("namespace", value.location.in_namespace);
  io.if_set("pod", value.location.pod);
  io.if_set("node", value.location.node);
}

template <class Io>
void members(Io& io, StartEvent& value) {
  io.always("sandbox", value.sandbox);
  io.if_set("spare", value.spare);
  io.if_set("unenforced", value.unenforced);
}

template <class Io>
void members(Io& io, ServiceEvent::Container& value) {
  io.always("backend", value.backend);
  io.always("image", value.image);
  members(io, value.ids);
  io.always("limits", value.limits);
}

template <class Io>
void members(Io& io, ServiceEvent& value) {
  io.always("service", value.service);
  io.if_set("command", value.command);
  io.always("ports", value.ports);
  io.if_set("reason", value.failure);
  io.always("sandbox", value.sandbox);
}

template <class Io>
void members(Io& io, DecisionEvent& value) {
  members(io, value.crossing);
  io.always("decision", value.decision);
  io.always("decided_by", value.decided_by);
  io.or_null("rule", value.rule);
  io.always("reason", value.reason);
}

template <class Io>
void members(Io& io, RepeatsEvent& value) {
  io.or_null("attempts", value.attempts);
  io.always("unlisted_denials", value.unlisted_denials);
}

template <class Io>
void members(Io& io, ExitEvent& value) {
  io.always("status", value.status);
  io.always("outcome", value.outcome);
  io.if_set("duration_ms", value.duration_ms);
  io.if_set("reason", value.reason);
}

template <class Io>
void members(Io& io, DownEvent& value) {
  io.always("name", value.name);
  io.always("reason", value.reason);
}

template <class Io>
void members(Io& io, AnswerEvent& value) {
  io.always("id", value.id);
  io.always("answer", value.answer);
  io.always("scope", value.scope);
  io.always("answered_by", value.answered_by);
  io.or_null("reason", value.reason);
  io.always("project", value.project);
}

template <class Io>
void members(Io& io, RevokeEvent& value) {
  io.always("id", value.id);
  io.always("project", value.project);
  io.always("user", value.user);
}

template <class Io>
void members(Io& io, PruneEvent& value) {
  io.always("removed", value.removed);
  if (!io.when(value.through > 0)) return;
  io.always("through", value.through);
  io.always("through_hash", value.through_hash);
  io.always("user", value.user);
}

template <class Io>
void members(Io& io, ProtectedEvent& value) {
  io.always("path", value.path);
  io.always("change", value.change);
}

template <class Io>
void members(Io& io, wire::ListedChange& value) {
  io.always("path", value.path);
  io.always("change", value.change);
  io.always("protected", value.is_protected);
  io.always("restorable", value.is_restorable);
  io.always("outside", value.is_outside);
}

template <class Io>
void members(Io& io, wire::RefChange& value) {
  io.always("name", value.name);
  io.or_null("before", value.before);
  io.or_null("after", value.after);
}

template <class Io>
void members(Io& io, ChangesEvent& value) {
  io.or_null("step", value.step);
  io.always("staged", value.is_staged);
  io.always("count", value.count);
  io.always("changes", value.changes);
  io.always("refs", value.refs);
}

template <class Io>
void members(Io& io, HistoryEvent& value) {
  io.always("action", value.action);
  io.always("steps", value.steps);
  io.or_null("step", value.made_step);
  io.always("project", value.project);
  io.always("user", value.user);
}

template <class Io>
void members(Io& io, UnmaskedEvent& value) {
  io.always("path", value.path);
  io.always("reason", value.reason);
}

template <class Io>
void members(Io& io, ConnectionEvent& value) {
  io.always("host", value.host);
  io.always("port", value.port);
  io.or_null("address", value.address);
  io.always("count", value.count);
  io.always("bytes_sent", value.bytes_sent);
  io.always("bytes_received", value.bytes_received);
  io.always("duration_ms", value.duration_ms);
  io.or_null("error", value.error);
}

template <class Io>
void members(Io& io, RouteEvent& value) {
  io.always("route", value.route);
  io.always("upstream", value.upstream);
  io.always("requests", value.requests);
  io.always("input_tokens", value.input_tokens);
  io.always("cached_input_tokens", value.cached_input_tokens);
  io.always("output_tokens", value.output_tokens);
  io.always("cost_usd", value.cost_usd);
}

template <class Io>
void members(Io& io, Person& value) {
  io.always("name", value.name);
  io.always("role", value.role);
  io.or_null("key", value.key);
}

template <class Io>
void members(Io& io, DraftBase& value) {
  io.or_null("published", value.published);
  io.or_null("active", value.active);
  io.or_null("file", value.file);
}

template <class Io>
void members(Io& io, DraftTestResult& value) {
  io.or_null("run", value.run);
  io.always("status", value.status);
  if (io.when(!value.run.empty())) io.always("command", value.command);
  io.always("passed", value.passed);
  io.always("outcome", value.outcome);
  io.always("denied", value.denied);
  io.always("writes", value.writes);
  io.always("secrets", value.secrets);
}

template <class Io>
void members(Io& io, DraftEvent& value) {
  io.always("action", value.action);
  io.always("name", value.name);
  io.always("project", value.project);
  io.always("outcome", value.outcome);
  io.if_set("actor", value.actor);
  io.if_set("version", value.version);
  io.if_set("base", value.base);
  io.if_set("result", value.result);
  io.if_set("replaces", value.replaces);
  io.if_set("path", value.path);
  io.if_set("reason", value.reason);
}

}  // namespace json_members

namespace {

using json_members::Writer;

template <class Value>
Value parse_as(const Json& json) {
  Value value;
  json_members::Reader::read(json, value);
  return value;
}

template <std::size_t index = 0>
std::optional<LogEvent> parse_event_from(std::string_view name, const Json& body) {
  if constexpr (index == std::variant_size_v<LogEvent>) {
    return std::nullopt;
  } else {
    using Candidate = std::variant_alternative_t<index, LogEvent>;
    return name == Candidate::event ? parse_as<Candidate>(body) : parse_event_from<index + 1>(name, body);
  }
}

}  // namespace

Json to_json(const SandboxSummary& sandbox) { return Writer::write(sandbox); }
Json to_json(const SandboxDescription& sandbox) { return Writer::write(sandbox); }
Json to_json(const LiveSandbox& sandbox) { return Writer::write(sandbox); }
Json to_json(const Request& request) { return Writer::write(request); }
Json to_json(const Person& person) { return Writer::write(person); }
Json to_json(const DraftTestResult& result) { return Writer::write(result); }
Json to_json(const std::vector<wire::ListedChange>& changes) { return Writer::write(changes); }
Json to_json(const std::vector<wire::RefChange>& refs) { return Writer::write(refs); }
Json to_json(const LogEvent& event) {
  return std::visit([](const auto& held) { return Writer::write(held); }, event);
}

Json to_json(const Approval& approval) {
  Json out =
      Json::object({{"id", approval.crossing}, {"short_id", approval.short_id}, {"status", name_of(approval.status)}});
  return out.merge(to_json(approval.request))
      .set("project", approval.project)
      .set("time", format_time(approval.asked_ms))
      .set("held", approval.is_held);
}

Json to_json(const Grant& grant) {
  const std::size_t kind_start = grant.crossing.find(':') + 1;
  const std::size_t kind_end = grant.crossing.find(':', kind_start);
  return Json::object({{"id", grant.crossing},
                       {"short_id", grant.short_id},
                       {"kind", grant.crossing.substr(kind_start, kind_end - kind_start)},
                       {"target", grant.crossing.substr(kind_end + 1)},
                       {"decision", grant.allow ? "allow" : "deny"},
                       {"scope", name_of(grant.scope)},
                       {"project", grant.project},
                       {"granted_by", grant.granted_by.text()},
                       {"reason", Json::or_null(grant.reason)},
                       {"created", format_time(grant.created_ms)},
                       {"expires", grant.expires_ms != 0 ? Json(format_time(grant.expires_ms)) : Json()},
                       {"uses", grant.uses != unlimited_uses ? Json(grant.uses) : Json()},
                       {"mount", Json::or_null(grant.mount)}});
}

SandboxSummary parse_sandbox_summary(const Json& json) { return parse_as<SandboxSummary>(json); }
LiveSandbox parse_live_sandbox(const Json& json) { return parse_as<LiveSandbox>(json); }
Request parse_request(const Json& json) { return parse_as<Request>(json); }
std::optional<LogEvent> parse_event(std::string_view name, const Json& body) { return parse_event_from(name, body); }

}  // namespace keepup
