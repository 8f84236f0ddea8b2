#include "gate/gate.h"

#include "digest/digest.h"
#include "rules/login_crossings.h"

namespace keepup {
namespace {

constexpr std::int64_t most_logged_uses = 20'000;

// True for a push, a signature or a GraphQL mutation, of which no two are alike although their targets are.
bool is_use_of_its_own(const Crossing& stored) { return uses_login(stored.kind) && stored.args.size() > 2; }

// The same decision under the same key is logged once, and then counted.
std::string log_key(const Crossing& stored, const Decision& decision) {
  // A crossing can be allowed and then overruled, time after time. Under one key each change would be logged.
  if (decision.decided_by.overrules()) return cat(stored.id(), " (", decision.decided_by.text(), ")");
  // One address may be both read and written to, as GraphQL's is, and a read must not hide a refused write.
  if (stored.kind == CrossingKind::request && stored.tool == reading_tool && stored.target.starts_with("POST "))
    return cat(stored.id(), " (read)");
  if (decision.allowed && is_use_of_its_own(stored))
    return cat(stored.id(), " (", sha256_hex(shell_line(stored.args)).substr(0, 16), ")");
  return stored.id();
}

}  // namespace

Gate::Gate(Database& database, GateSettings settings, std::shared_ptr<Prompter> prompter)
    : database_(database),
      settings_(std::move(settings)),
      prompter_(std::move(prompter)),
      log_(database, settings_.identity.run, settings_.redact, *prompter_),
      grants_(database, settings_.identity),
      waiter_(database, grants_, *prompter_, settings_.wait) {}

const Policy& Gate::policy() const {
  const std::lock_guard lock(policies_mutex_);
  return later_policies_.empty() ? settings_.policy : later_policies_.back();
}

void Gate::adopt(Policy policy) {
  const std::lock_guard lock(policies_mutex_);
  later_policies_.push_back(std::move(policy));
}

Decision Gate::decide(const Crossing& crossing, const CrossingOptions& options) {
  return decide(crossing, policy().evaluate(crossing), options);
}

Decision Gate::decide(const Crossing& crossing, const PolicyMatch& match, const CrossingOptions& options) {
  const Crossing stored = log_.stored_form(crossing);
  Decision decision{match.effect == Effect::allow, match.rule != nullptr ? DecidedBy::rule : DecidedBy::policy_default,
                    match.reason};
  if (match.effect == Effect::ask && !options.asks.value_or(asks_about(crossing.kind))) {
    decision = {false, DecidedBy::approval_never, cat(match.reason, "; approval is never")};
  } else if (match.effect == Effect::ask) {
    try {
      decision = waiter_.in_turn(stored.id(), [&] { return seek_answer(stored, match, options); });
    } catch (const Error& error) {
      decision = {false, DecidedBy::error, error.what()};
    }
  }
  if (match.rule != nullptr) decision.rule = match.rule->name();
  return record(stored, std::move(decision));
}

Decision Gate::record_decision(const Crossing& crossing, Decision decision) {
  return record(log_.stored_form(crossing), std::move(decision));
}

Decision Gate::seek_answer(const Crossing& stored, const PolicyMatch& match, const CrossingOptions& options) {
  // A request names its run, and may wait for long.
  log_.flush();
  const std::string id = stored.id();
  Strings ids = log_.redact(options.wider_ids);
  ids.push_back(id);
  // A grant to mount is for the next launch. Another failed attempt in this one must not use it up.
  if (!options.mount.empty()) {
    const auto saved = grants_.find(ids);
    if (saved && saved->allow)
      return {false, DecidedBy::fence, "approved, and the folder is mounted from the next run on"};
  }
  // A person's saved refusal outranks a harness's yes.
  if (const auto saved = grants_.use(ids)) return decision_of(*saved, false);
  if (const auto answer = settings_.answers.find(id); answer != settings_.answers.end()) {
    close_request(database_, settings_.identity.project, id,
                  answer->second ? ApprovalStatus::approved : ApprovalStatus::denied);
    return {answer->second, DecidedBy::client, "the harness sent this answer"};
  }
  if (options.is_left_to_agent) return {true, DecidedBy::agent, "no rule names it, so the agent's own questions apply"};
  // A program that retries would otherwise wait the whole time again at each attempt.
  if (log_.last_decider(id) == DecidedBy::timeout) return waiter_.timed_out();

  // One answer mounts the whole folder, so the sandbox's other writes there need no request of their own.
  for (const Approval& earlier : options.mount.empty() ? std::vector<Approval>{} : list_approvals(database_, false)) {
    if (earlier.request.mount == options.mount && earlier.request.sandbox.id == settings_.sandbox.id)
      return {.decided_by = DecidedBy::pending, .reason = match.reason, .pending = earlier.short_id};
  }

  const bool holds = options.mount.empty() && waiter_.can_hold();
  if (!holds && !tally_.may_leave_request(id))
    return {false, DecidedBy::limit, cat("this command has already left ", DenialTally::most_denials, " requests")};
  const Request request{.crossing = stored,
                        .rule = match.rule != nullptr ? match.rule->name() : "",
                        .reason = log_.redact(match.reason),
                        .run = log_.run(),
                        .sandbox = settings_.sandbox,
                        .labels = settings_.labels,
                        .folder = log_.redact(options.folder),
                        .mount = options.mount};
  Approval approval = request_approval(database_, settings_.identity.project, request);
  approval.is_held = holds;
  prompter_->announce(approval);
  if (settings_.on_request) settings_.on_request(approval);
  if (holds) return waiter_.await(approval, ids);
  return {.decided_by = DecidedBy::pending, .reason = match.reason, .pending = approval.short_id};
}

Decision Gate::record(const Crossing& stored, Decision decision) {
  const std::lock_guard lock(recording_);
  if (decision.allowed && is_use_of_its_own(stored) && ++uses_ > most_logged_uses)
    decision = {false, DecidedBy::limit,
                cat("this command has pushed, signed or mutated ", most_logged_uses, " times")};
  const std::string key = log_key(stored, decision);
  if (!decision.allowed && !tally_.has_room_for(key)) return decision;
  try {
    log_.append_decision(key, stored, decision);
  } catch (const Error& error) {
    // What the log never saw must not happen.
    decision = {false, DecidedBy::error, cat("the decision could not be logged: ", error.what())};
  }
  // An agent's telemetry is logged, but is nothing that the user or the agent has to be told of.
  if (decision.decided_by == DecidedBy::recipe) return decision;
  tally_.add(decision.allowed && is_use_of_its_own(stored) ? stored.id() : key, stored, decision);
  if (denial_file_ && !decision.allowed) {
    DecidedCrossing denial{stored, decision};
    denial.decision.reason = log_.redact(decision.reason);
    denial_file_->add(denial);
  }
  return decision;
}

void Gate::copy_denials_to(std::shared_ptr<DenialFile> file) {
  const std::lock_guard lock(recording_);
  denial_file_ = std::move(file);
}

void Gate::finish(bool command_started, bool sandbox_ended) {
  log_.note_repeats(tally_.take_unlisted());
  try {
    grants_.finish(command_started, sandbox_ended);
  } catch (const Error& error) {
    prompter_->tell(cat("warning: ", error.what()));
  }
}

}  // namespace keepup
