#include "api/records.h"

#include <poll.h>

#include <set>

#include "base/json_fields.h"
#include "gate/describe.h"
#include "gate/redactor.h"
#include "profile/values.h"
#include "rules/crossing.h"
#include "store/export.h"
#include "store/json_forms.h"
#include "store/log.h"

namespace keepup::api {
namespace {

constexpr std::int64_t most_records = 1000;

Fields query_of(const ApiRequest& request, const Strings& known) {
  return {Json::object({request.query.begin(), request.query.end()}), known};
}

Answer answer_of(const Fields& fields, const Environment& environment) {
  const Effect effect = parse_name<Effect>(fields.needed_text("decision"), "decision");
  if (effect == Effect::ask) throw Error("'ask' is not an answer", "give allow or deny");
  Answer answer{.allow = effect == Effect::allow,
                .whole_folder = fields.flag("folder"),
                .by = {DecidedBy::api, current_user()},
                .reason = Redactor({}, environment)(fields.text("reason"))};
  if (fields.has("for")) answer.lifetime = time_limit(fields["for"].plain());
  if (fields.has("uses")) answer.uses = count_limit(fields["uses"].plain());
  answer.choose_scope(fields.has("scope") ? std::optional(parse_name<Scope>(fields.text("scope"), "scope"))
                                          : std::nullopt);
  return answer;
}

}  // namespace

ApiReply Records::approvals(const ApiRequest& request) {
  const Fields query = query_of(request, {"all"});
  return {200, to_json_list(list_approvals(database_, query.has("all") && parse_boolean(query.text("all"))))};
}

ApiReply Records::resolve(const ApiRequest& request, const std::string& id) {
  const Answer answer = answer_of({Json::parse(request.body), {"decision", "scope", "for", "uses", "folder", "reason"}},
                                  caller_.environment);
  Approval approval;
  try {
    // Paths lose doubled slashes on the way here, so a stable id is compared without them.
    const std::vector<Approval> pending = list_approvals(database_, false);
    const auto same =
        std::ranges::find_if(pending, [&](const Approval& one) { return join(split(one.crossing, '/'), "/") == id; });
    approval = find_pending(database_, same == pending.end() ? id : same->crossing, caller_.workspace);
  } catch (const Error& error) {
    return failure_reply(404, error);
  }
  if (!resolve_approval(database_, approval, answer))
    return failure_reply(409, Error("the request is already answered"));
  return {200, to_json(approval_by_number(database_, approval.number).value_or(approval))};
}

ApiReply Records::log(const ApiRequest& request) {
  const Fields query = query_of(request, {"run", "kind", "decision", "after", "limit"});
  LogFilter filter{.first = query.has("limit") ? count_limit(query.text("limit")) : most_records};
  if (filter.first < 1 || filter.first > most_records)
    throw Error(cat("'limit' is ", query.text("limit")), cat("give 1 to ", most_records, ", and page with 'after'"));
  if (query.has("run")) filter.run = find_run(database_, query.text("run"));
  if (query.has("kind")) filter.kind = parse_name<CrossingKind>(query.text("kind"), "kind");
  if (query.has("decision")) filter.effect = parse_name<Effect>(query.text("decision"), "decision");
  if (query.has("after")) filter.after_seq = count_limit(query.text("after"), 0);
  Json::List records;
  export_records(database_, filter, [&](const Json& record) { records.push_back(record); });
  return {200, records};
}

ApiReply Records::events(const ApiRequest& request) {
  return {
      .stream =
          [this, thread = query_of(request, {"threadId"}).text("threadId"), socket = request.socket](const Send& send) {
            try {
              stream_events(thread, socket, send);
            } catch (const Error& error) {
              send(cat("data: ", Json::object({{"type", "RUN_ERROR"}, {"message", error.what()}}).dump(), "\n\n"));
            }
          },
      .stream_type = "text/event-stream"};
}

void Records::stream_events(const std::string& thread, int socket, const Send& send) {
  constexpr int interval_ms = 50;
  constexpr int rounds_between_comments = 300;
  std::array<pollfd, 2> ends{{{socket, POLLRDHUP, 0}, {stop_fd_, POLLIN, 0}}};
  std::set<std::pair<std::int64_t, std::int64_t>> sent;
  for (std::int64_t round = 0, seen_version = -1; round == 0 || poll(ends.data(), ends.size(), interval_ms) <= 0;
       ++round) {
    if (round % rounds_between_comments == 0 && !send(": open\n\n")) return;
    // This number changes whenever another connection has written.
    const std::int64_t version = database_.integer("PRAGMA data_version");
    if (std::exchange(seen_version, version) == version) continue;
    const auto before = std::exchange(sent, {});
    for (const Approval& approval : list_approvals(database_, false)) {
      if (before.contains(*sent.emplace(approval.number, approval.asked_ms).first)) continue;

      if ((thread.empty() || thread_of(approval.request) == thread) &&
          !send(cat("data: ", approval_event(approval), "\n\n")))
        return;
    }
  }
}

}  // namespace keepup::api
