#include "network/logins/request_gate.h"

#include "base/path.h"
#include "git/push_protocol.h"
#include "network/http/inflater.h"
#include "network/logins/posted_reads.h"
#include "network/logins/push_gate.h"
#include "network/refusal.h"
#include "rules/login_crossings.h"
#include "rules/request_path.h"

namespace keepup {
namespace {

constexpr std::string_view push_service = "/git-receive-pack";

// The methods that a framework may take the request for, in place of its own.
Strings overriding_methods(const HttpHead& request) {
  Strings methods;
  for (const std::string& header : request.headers) {
    const std::size_t colon = header.find(':');
    if (contains(std::array{"xhttpmethodoverride", "xhttpmethod", "xmethodoverride"}, folded(header.substr(0, colon))))
      append_all(methods, split(replace_each(upper(header.substr(colon + 1)), ",\t", ' '), ' '));
  }
  for (const std::string& pair : split(replace_each(request.query(), "?;", '&'), '&')) {
    if (const std::string decoded = upper(percent_decoded(pair)); decoded.starts_with("_METHOD="))
      methods.emplace_back(trim(decoded.substr(decoded.find('=') + 1)));
  }
  drop_repeats(methods);
  return methods;
}

bool is_fetch(const HttpHead& request, RequestBody& body) {
  if (request.value("content-type") != "application/x-git-upload-pack-request") return false;
  const std::string_view start = body.peek(1024);
  if (request.value("content-encoding").empty()) return starts_like_fetch(start);
  Inflater inflater;
  inflater.feed(start);
  return starts_like_fetch(inflater.next());
}

bool is_push(const HttpHead& request, const std::string& path) {
  const bool may_be_read_as_one = contains(split(lenient_readings(path).front(), '/'), push_service.substr(1)) ||
                                  has_text(lower(request.value("content-type")), "git-receive-pack");
  return may_be_read_as_one && (request.has_body() || request.method == "POST");
}

// One answer to an upload's batch request covers its objects, each of which has an address of its own.
Strings lfs_upload_ids(const Crossing& crossing) {
  for (const char* objects : {"/info/lfs/objects/", "/gitlab-lfs/objects/", "/info/lfs/verify"}) {
    if (const std::size_t at = crossing.path.find(objects); at != std::string::npos && crossing.action != "DELETE")
      return {request_crossing("POST", crossing.endpoint, cat(crossing.path.substr(0, at), "/info/lfs/objects/batch"))
                  .id()};
  }
  return {};
}

}  // namespace

bool RequestGate::is_still_allowed() const {
  const auto& of_connection = connection_.opened.is_still_allowed;
  return (!of_connection || of_connection()) &&
         std::ranges::all_of(grants_, [&](std::int64_t grant) { return gate_->grants().stands(grant); });
}

void RequestGate::make_plain(HttpHead& request) const {
  if (request.method == "TRACE" || request.method == "CONNECT") throw Error("TRACE and CONNECT are not carried");
  if (const std::string host = request.value("host"); !host.empty()) {
    const Endpoint named = parse_endpoint(contains(host, ':') ? host : cat(host, ':', endpoint().port));
    const bool is_same =
        connection_.opened.is_host_port ? is_loopback_name(named.host) : named.text() == endpoint().text();
    if (!is_same)
      throw Error(cat("its Host header names ", named.text(), ", and the connection is to ", endpoint().text()));
  }
  request.target = cat(resolve_dot_segments(request.path()), request.query());
  // Some servers believe these over the request itself.
  for (const char* name :
       {"X-Original-URL", "X-Rewrite-URL", "X-Forwarded-Host", "X-Forwarded-Prefix", "X-Host", "Forwarded"})
    request.erase(name);
}

Crossing RequestGate::crossing_for(const HttpHead& request, const std::string& path, RequestBody& body) const {
  Crossing crossing = request_crossing(request.method, endpoint(), path);
  bool is_graphql = false;
  bool is_listed = false;
  for (const auto& [name, credential] : connection_.plan.profile.credentials) {
    if (!any_matches(credential.hosts, endpoint())) continue;
    is_graphql = is_graphql || path_matches_any(credential.graphql_paths, lenient_readings(path).front());
    is_listed = is_listed || std::ranges::any_of(credential.read_paths,
                                                 [&](const auto& one) { return path_matches_whole(one, path); });
  }
  const bool is_bare = request.query().empty() && !contains(path, ';');
  if (request.method != "POST") {
    // These too can carry a mutation.
    if (is_graphql &&
        (request.has_body() || request.is_websocket || has_text(lower(percent_decoded(request.query())), "mutation")))
      crossing.tool = sending_tool;
    return crossing;
  }
  bool reads = is_listed || (path.ends_with("/git-upload-pack") && is_fetch(request, body));
  const bool is_lfs = request.value("content-type").starts_with("application/vnd.git-lfs+json");
  const bool is_batch = is_lfs && path.ends_with("/objects/batch");
  if (is_graphql || is_batch || (is_lfs && path.ends_with("/locks/verify"))) {
    const std::string_view json = body.peek(RequestBody::largest_peek);
    const bool is_known = body.has_all_come() && request.value("content-encoding").empty() &&
                          is_read_as_json(request.value("content-type"), json);
    reads = is_known && (is_graphql ? is_graphql_query(json)
                         : is_batch ? is_lfs_download(json)
                                    : is_lfs_lock_query(json));
    if (is_graphql && !reads) crossing.args.push_back(graphql_summary(json));
  }
  if (reads && is_bare) crossing.tool = reading_tool;
  return crossing;
}

void RequestGate::obey(const Crossing& crossing, const Decision& decision) {
  if (!decision.allowed) throw Refusal{403, explain_refusal(*gate_, crossing, decision, connection_.plan)};
  if (decision.grant != 0) grants_.push_back(decision.grant);
}

void RequestGate::admit_host(const PolicyMatch& match) {
  for (const Rule* rule : match.matching_rules) {
    const auto& host = rule->login.host();
    if (connection_.opened.is_host_undecided && rule->effect == Effect::allow && host) {
      is_named_exactly_ = !host->is_wildcard();
      return;
    }
  }
  is_named_exactly_ = connection_.opened.admit_host();
}

void RequestGate::decide(Crossing crossing) {
  const PolicyMatch match = gate_->policy().evaluate(crossing);
  if (match.effect != Effect::deny) admit_host(match);
  if (match.effect == Effect::allow && !connection_.names.has_room_for(crossing.target)) {
    const std::string tool = crossing.tool;
    crossing = request_crossing(tool == reading_tool ? "GET" : "*", endpoint(), "/**");
  }
  obey(crossing, gate_->decide(crossing, match, {.wider_ids = lfs_upload_ids(crossing)}));
}

void RequestGate::admit_push(const HttpHead& request, const std::string& path, RequestBody& body) {
  const std::string encoding = request.value("content-encoding");
  if (request.method != "POST" || !path.ends_with(push_service) || !request.query().empty() ||
      (!encoding.empty() && encoding != "gzip"))
    throw Error("it may be a push, and is not sent as git sends one");
  // Its refs decide a push. A rule about requests can only stop it.
  const Crossing crossing = request_crossing(request.method, endpoint(), path);
  const PolicyMatch match = gate_->policy().evaluate(crossing);
  if (match.is_restricted_by_rule()) obey(crossing, gate_->decide(crossing, match));
  admit_host(match);
  const PushRequest push{endpoint(), path.substr(0, path.size() - push_service.size()), body, !encoding.empty()};
  for (const Decision& decision : decide_push(push, *gate_, connection_.plan, connection_.caller))
    obey(crossing, decision);
}

void RequestGate::admit(HttpHead& request, RequestBody& body) {
  try {
    make_plain(request);
    const std::string path = normal_path(request.path());
    for (const std::string& method : overriding_methods(request)) {
      if (method != request.method) decide(request_crossing(normal_path(method), endpoint(), path));
    }
    is_push(request, path) ? admit_push(request, path, body) : decide(crossing_for(request, path, body));
  } catch (const Error& error) {
    const Crossing crossing = request_crossing(request.method, endpoint(), normal_path(request.path()));
    obey(crossing, gate_->record_decision(crossing, {false, DecidedBy::fence, error.what()}));
  }
}

void RequestGate::prepare(Outgoing& request) {
  request.destination = is_named_exactly_ ? &connection_.by_name : &connection_.by_wildcard;
}

}  // namespace keepup
