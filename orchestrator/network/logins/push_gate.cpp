#include "network/logins/push_gate.h"

#include <numeric>

#include "base/path.h"
#include "digest/state_names.h"
#include "git/ancestry.h"
#include "git/push_protocol.h"
#include "network/http/inflater.h"
#include "network/refusal.h"
#include "rules/login_crossings.h"

namespace keepup {
namespace {

constexpr std::size_t most_refs = 1000;
// Telling a rewrite from a fast-forward runs git.
constexpr std::size_t most_examined = 16;

PushCommands read_commands(RequestBody& body, bool is_gzipped) {
  Inflater inflater;
  std::string inflated;
  for (std::size_t size = 5, fed = 0;;) {
    const std::string_view start = body.peek(size);
    if (is_gzipped) inflater.feed(start.substr(std::exchange(fed, start.size())));
    for (bool has_more = is_gzipped; has_more && inflated.size() < RequestBody::largest_peek;) {
      const std::string piece = inflater.next();
      inflated += piece;
      has_more = !piece.empty();
    }
    // Git's probe names no ref, and nothing may follow it.
    auto push = parse_push(is_gzipped ? inflated : start);
    if (push && (!push->updates.empty() || body.has_all_come())) return std::move(*push);
    if (body.has_all_come() || std::max(start.size(), inflated.size()) >= RequestBody::largest_peek)
      throw Error("its list of refs has no end, or is over 1M");
    size = start.size() + 1;
  }
}

std::string change_of(const RefUpdate& update, bool examines, const SandboxPlan& plan, const Caller& caller) {
  if (update.creates() || update.deletes()) return update.deletes() ? "deletion" : "creation";
  const std::string git = plan.host.stage_folder.empty() ? plan.host.git.common : staged_git(plan.host.stage_folder);
  const Ancestry ancestry = examines && !git.empty() ? ancestry_of(update.new_id, update.old_id,
                                                                   child_of(git, "objects"), caller.folders.state)
                                                     : Ancestry::unknown;
  return ancestry == Ancestry::descends   ? "fast-forward"
         : ancestry == Ancestry::diverges ? "rewrite"
                                          : "possible-rewrite";
}

}  // namespace

std::vector<Decision> decide_push(const PushRequest& request, Gate& gate, const SandboxPlan& plan,
                                  const Caller& caller) {
  const PushCommands push = read_commands(request.body, request.is_gzipped);
  if (push.updates.size() > most_refs) throw Error(cat("it has more than ", most_refs, " refs; push them in parts"));
  std::vector<Crossing> crossings;
  std::vector<PolicyMatch> matches;
  for (const RefUpdate& update : push.updates) {
    crossings.push_back(push_crossing(request.endpoint, request.repository, update.ref));
    matches.push_back(gate.policy().evaluate(crossings.back()));
  }
  // The strictest come first. Nobody is then asked about a push that cannot go, and no ref of it is logged as allowed.
  std::vector<std::size_t> order(crossings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return matches[i].effect; });

  std::vector<Decision> decisions;
  Strings reasons(crossings.size(), "keepup: not sent, as another ref of this push was refused");
  std::optional<Effect> stopped_by;
  for (const std::size_t i : order) {
    if (stopped_by && stopped_by != matches[i].effect) break;
    const RefUpdate& update = push.updates[i];
    append_all(crossings[i].args, {change_of(update, decisions.size() < most_examined, plan, caller), "from",
                                   update.old_id, "to", update.new_id});
    for (const std::string& option : push.options) crossings[i].args.push_back(cat("--push-option=", option));
    const Decision& decision = decisions.emplace_back(gate.decide(crossings[i], matches[i]));
    if (decision.allowed) continue;
    reasons[i] = replace_all(explain_refusal(gate, crossings[i], decision, plan), "\n", "; ");
    stopped_by = matches[i].effect;
    if (matches[i].effect == Effect::ask && decision.pending.empty()) break;
  }
  if (!stopped_by) return decisions;
  // Git reads the report only once it has sent everything, and never shows the body of a 403.
  request.body.discard();
  const std::string report = refused_push_report(push, reasons);
  if (report.empty()) throw Refusal{403, join(reasons, "\n")};
  throw Refusal{200, report, "application/x-git-receive-pack-result"};
}

}  // namespace keepup
