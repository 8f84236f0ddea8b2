#include "gate/gate.h"

#include "base/digest.h"
#include "base/scope_exit.h"
#include "gate/describe.h"
#include "store/log.h"

namespace keepup {
namespace {

// How soon an answer from another process is noticed.
constexpr Duration poll_interval(15);
constexpr std::size_t longest_stored_text = 8192;
constexpr std::size_t most_remembered = 50'000;

// The digest keeps two long targets that start alike apart.
std::string shortened(const std::string& text) {
  return text.size() <= longest_stored_text ? text
                                            : cat(text.substr(0, longest_stored_text), "... sha256:", sha256_hex(text));
}

Ruling ruling_of(const Grant& grant, bool answered_now) {
  return {.allowed = grant.allow,
          .decided_by =
              answered_now ? grant.granted_by : cat("grant:", grant.granted_by.substr(grant.granted_by.find(':') + 1)),
          .reason = grant.reason.empty()
                        ? cat(grant.allow ? "allowed" : "refused", " with scope ", name_of(grant.scope))
                        : grant.reason,
          .grant = grant.number};
}

Json identify(const Crossing& crossing) {
  return Json::object({{"kind", name_of(crossing.kind)},
                       {"target", crossing.target},
                       {"tool", crossing.tool},
                       {"args", crossing.args}});
}

}  // namespace

Gate::Gate(Database& database, GateSettings settings, std::shared_ptr<Asker> asker)
    : database_(database), settings_(std::move(settings)), asker_(std::move(asker)) {}

const Policy& Gate::policy() const {
  const std::lock_guard lock(policies_mutex_);
  return later_policies_.empty() ? settings_.policy : later_policies_.back();
}

void Gate::adopt(Policy policy) {
  const std::lock_guard lock(policies_mutex_);
  later_policies_.push_back(std::move(policy));
}

Crossing Gate::stored_form(const Crossing& crossing) const {
  const Crossing shown = settings_.redact(crossing);
  Crossing stored{.kind = shown.kind, .target = shortened(shown.target), .tool = shortened(shown.tool)};
  std::size_t bytes = 0;
  for (const std::string& word : shown.args) {
    stored.args.push_back(bytes > longest_stored_text ? "..." : shortened(word));
    if (bytes > longest_stored_text) break;
    bytes += word.size() + 1;
  }
  return stored;
}

Ruling Gate::decide(const Crossing& crossing, const Handling& handling) {
  return decide(crossing, policy().judge(crossing), handling);
}

Ruling Gate::decide(const Crossing& crossing, const Judgement& judgement, const Handling& handling) {
  const Crossing stored = stored_form(crossing);
  Ruling ruling{judgement.decision == Decision::allow, judgement.rule != nullptr ? "rule" : "default",
                judgement.reason};
  if (judgement.decision == Decision::ask && !handling.asks.value_or(settings_.dial.asks(crossing.kind))) {
    ruling = {false, "approval:never", cat(judgement.reason, "; approval is never")};
  } else if (judgement.decision == Decision::ask) {
    try {
      ruling = seek_answer(stored, judgement, handling);
    } catch (const Error& error) {
      ruling = {false, "error", error.what()};
    }
  }
  if (judgement.rule != nullptr) ruling.rule = judgement.rule->name();
  return record(stored, std::move(ruling));
}

Ruling Gate::impose(const Crossing& crossing, Ruling ruling) {
  return record(stored_form(crossing), std::move(ruling));
}

Ruling Gate::seek_answer(const Crossing& stored, const Judgement& judgement, const Handling& handling) {
  const std::string id = stored.id();
  std::unique_lock lock(mutex_);
  const std::int64_t cancellations = cancellations_;
  changed_.wait(lock, [&] { return deciding_.insert(id).second; });
  const bool cancelled = cancellations != cancellations_;
  const bool may_hold = holding_ && handling.mount.empty() && (asker_->can_prompt() || settings_.wait.count() > 0);
  const auto earlier = seen_.find(id);
  const bool waited_in_vain = earlier != seen_.end() && earlier->second.last.decided_by == "timeout";
  lock.unlock();
  const ScopeExit done([&] {
    const std::lock_guard relock(mutex_);
    deciding_.erase(id);
    changed_.notify_all();
  });
  if (cancelled) return {false, "cancelled", "the command was interrupted"};

  Strings ids = settings_.redact(handling.wider_ids);
  ids.push_back(id);
  // A grant to mount is used at the next launch, not by another failed attempt in this one.
  if (!handling.mount.empty()) {
    const auto saved = find_grant(database_, settings_.holder, ids);
    if (saved && saved->allow) return {false, "fence", "approved, and the folder is mounted from the next run on"};
  }
  if (const auto saved = saved_answer(ids)) return ruling_of(*saved, false);
  if (const auto answer = settings_.answers.find(id); answer != settings_.answers.end()) {
    close_request(database_, settings_.holder.project, id,
                  answer->second ? ApprovalStatus::approved : ApprovalStatus::denied);
    return {answer->second, "client", "the harness sent this answer"};
  }
  if (waited_in_vain) return {false, "timeout", cat("nobody answered within ", format_duration(settings_.wait))};

  Json details =
      identify(stored).merge(Json::object({{"rule", judgement.rule != nullptr ? Json(judgement.rule->name()) : Json()},
                                           {"reason", settings_.redact(judgement.reason)},
                                           {"run", settings_.holder.run},
                                           {"sandbox", settings_.sandbox}}));
  details.merge(settings_.labels);
  if (!handling.folder.empty()) details.set("folder", settings_.redact(handling.folder));
  if (!handling.mount.empty()) details.set("mount", handling.mount);
  if (!may_hold && !may_leave_request(id))
    return {false, "limit", cat("this command has already left ", most_denials, " requests")};
  const Approval approval = request_approval(database_, settings_.holder.project, id, details);
  asker_->announce(approval);
  if (may_hold) return await(approval, ids);
  return {.decided_by = "pending", .reason = judgement.reason, .pending = approval.short_id};
}

bool Gate::may_leave_request(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (requested_.size() < most_denials) requested_.insert(id);
  return requested_.contains(id);
}

std::optional<Grant> Gate::saved_answer(const Strings& ids) {
  {
    const std::lock_guard lock(mutex_);
    for (const std::string& id : Strings(ids.rbegin(), ids.rend())) {
      const auto held = held_grants_.find(id);
      if (held != held_grants_.end() && grant_stands(database_, held->second.number)) return held->second;
    }
  }
  if (!find_grant(database_, settings_.holder, ids)) return std::nullopt;
  std::optional<Grant> grant;
  database_.transaction(Database::Commit::buffered, [&] {
    grant = find_grant(database_, settings_.holder, ids);
    if (grant) use_grant(database_, *grant, settings_.holder);
  });
  if (!grant) return grant;
  const std::lock_guard lock(mutex_);
  held_grants_[grant->crossing] = *grant;
  if (grant->allow) returnable_.push_back(*grant);
  return grant;
}

void Gate::hold(const Grant& grant) {
  use_grant(database_, grant, settings_.holder);
  const std::lock_guard lock(mutex_);
  held_grants_[grant.crossing] = grant;
  if (!grant.mount.empty()) returnable_.push_back(grant);
}

std::optional<Ruling> Gate::poll(const Approval& approval, const Strings& ids) {
  // Everyone who waited on a request shares its answer, even one given only once.
  const auto shared_answer = [&]() -> std::optional<Ruling> {
    const auto now = approval_by_number(database_, approval.number);
    const auto grant = now ? grant_by_number(database_, now->grant_number) : std::nullopt;
    if (!grant) return std::nullopt;
    hold(*grant);
    return ruling_of(*grant, true);
  };
  if (auto ruling = shared_answer()) return ruling;
  if (!find_grant(database_, settings_.holder, ids)) return std::nullopt;
  if (auto ruling = shared_answer()) return ruling;
  const auto grant = saved_answer(ids);
  if (!grant) return std::nullopt;
  close_approval(database_, approval.number, grant->allow ? ApprovalStatus::approved : ApprovalStatus::denied,
                 grant->number);
  return ruling_of(*grant, false);
}

Ruling Gate::await(const Approval& first_request, const Strings& ids) {
  const auto deadline = settings_.wait.count() > 0 ? Clock::now() + settings_.wait : Clock::time_point::max();
  std::unique_lock lock(mutex_);
  const std::int64_t cancellations = cancellations_;
  lock.unlock();
  Approval approval = first_request;
  const Awaited awaited(approval.short_id);
  const auto put_question = [&] {
    lock.lock();
    prompted_.insert(approval.number);
    lock.unlock();
    asker_->ask(approval);
  };
  put_question();

  std::optional<Ruling> ruling;
  while (!(ruling = poll(approval, ids))) {
    lock.lock();
    changed_.wait_for(lock, poll_interval);
    const bool cancelled = cancellations != cancellations_ || !holding_;
    lock.unlock();
    if (cancelled || Clock::now() >= deadline) {
      close_approval(database_, approval.number, ApprovalStatus::expired);
      ruling = poll(approval, ids);
      if (!ruling && cancelled) ruling = {false, "cancelled", "the command was interrupted or ended before an answer"};
      if (!ruling) ruling = {false, "timeout", cat("nobody answered within ", format_duration(settings_.wait))};
      break;
    }
    // Another command that shared this request has given up on it.
    if (approval_by_number(database_, approval.number).value_or(approval).status == ApprovalStatus::expired) {
      asker_->withdraw(approval, "asking again");
      approval = request_approval(database_, approval.project, approval.crossing, approval.details);
      put_question();
    }
  }
  asker_->withdraw(approval, cat(ruling->allowed ? "allowed" : "denied", " (", ruling->decided_by, ")"));
  return *ruling;
}

Ruling Gate::record(const Crossing& stored, Ruling ruling) {
  // A crossing can be allowed and then stopped by something else, time after time. Each of the two is logged once.
  const bool overrules = contains(std::array{"fence", "limit", "budget"}, ruling.decided_by);
  const std::string id = overrules ? cat(stored.id(), " (", ruling.decided_by, ")") : stored.id();
  const std::lock_guard lock(mutex_);
  if (!ruling.allowed && denials_.size() >= most_denials && !denials_.contains(id)) {
    ++unlisted_denials_;
    return ruling;
  }
  if (seen_.size() > most_remembered) std::erase_if(seen_, [](const auto& entry) { return entry.second.count == 1; });
  Seen& seen = seen_[id];
  const bool repeat = seen.count > 0 && seen.last.allowed == ruling.allowed && seen.last.grant == ruling.grant &&
                      (ruling.grant != 0 || seen.last.decided_by == ruling.decided_by);
  try {
    // A repeat is only counted, and the count is logged later.
    if (repeat) database_.require_in_place();
    if (!repeat) {
      append_record(database_, settings_.holder.run, "decision",
                    identify(stored).merge(Json::object({{"decision", ruling.allowed ? "allow" : "deny"},
                                                         {"decided_by", ruling.decided_by},
                                                         {"rule", Json::or_null(ruling.rule)},
                                                         {"reason", settings_.redact(ruling.reason)}})),
                    Database::Commit::on_disk);
    }
    seen = {ruling, seen.count + 1};
  } catch (const Error& error) {
    ruling = {false, "error", cat("the decision could not be logged: ", error.what())};
  }
  if (ruling.allowed) {
    denials_.erase(id);
  } else {
    Denial& denial = denials_[id];
    denial = {stored, ruling, denial.count + 1};
  }
  return ruling;
}

void Gate::note(const std::string& event, const Json& body) {
  try {
    append_record(database_, settings_.holder.run, event, body);
  } catch (const Error& error) {
    asker_->tell(cat("warning: the ", event, " record could not be logged: ", error.what()));
  }
}

void Gate::answer(std::int64_t approval, const Resolution& resolution) {
  {
    const std::lock_guard lock(mutex_);
    if (prompted_.erase(approval) == 0) return;
  }
  if (const auto asked = approval_by_number(database_, approval)) resolve_approval(database_, *asked, resolution);
  changed_.notify_all();
}

void Gate::cancel_held() {
  const std::lock_guard lock(mutex_);
  ++cancellations_;
  changed_.notify_all();
}

void Gate::stop_holding() {
  const std::lock_guard lock(mutex_);
  holding_ = false;
  changed_.notify_all();
}

void Gate::finish(bool command_started, bool sandbox_ended) {
  std::unique_lock lock(mutex_);
  Json repeats;
  for (auto& [id, seen] : seen_) {
    if (seen.count > 1 && repeats.members().size() < most_denials) repeats.set(id, std::exchange(seen.count, 1));
  }
  const std::int64_t unlisted = std::exchange(unlisted_denials_, 0);
  const bool held_any = !std::exchange(held_grants_, {}).empty();
  const std::vector<Grant> returnable = std::exchange(returnable_, {});
  lock.unlock();
  if (!repeats.is_null() || unlisted > 0)
    note("repeats", Json::object({{"attempts", repeats}, {"unlisted_denials", unlisted}}));
  try {
    for (const Grant& grant : command_started ? std::vector<Grant>{} : returnable) return_grant(database_, grant);
    if (held_any || sandbox_ended) end_grants(database_, settings_.holder, sandbox_ended);
  } catch (const Error& error) {
    asker_->tell(cat("warning: ", error.what()));
  }
}

std::vector<Denial> Gate::denials() const {
  const std::lock_guard lock(mutex_);
  std::vector<Denial> all;
  all.reserve(denials_.size());
  for (const auto& entry : denials_) all.push_back(entry.second);
  return all;
}

}  // namespace keepup
