#include "gate/run_log.h"

#include "digest/digest.h"
#include "store/log.h"

namespace keepup {
namespace {

constexpr std::size_t longest_stored_text = 8192;
constexpr std::size_t most_remembered = 50'000;
constexpr std::size_t most_listed_repeats = 1000;

// The digest keeps two long targets that start alike apart.
std::string shortened(const std::string& text) {
  return text.size() <= longest_stored_text ? text
                                            : cat(text.substr(0, longest_stored_text), "... sha256:", sha256_hex(text));
}

}  // namespace

Crossing RunLog::stored_form(const Crossing& crossing) const {
  const Crossing shown = redact(crossing);
  Crossing stored{.kind = shown.kind, .target = shortened(shown.target), .tool = shortened(shown.tool)};
  std::size_t bytes = 0;
  for (const std::string& word : shown.args) {
    stored.args.push_back(bytes > longest_stored_text ? "..." : shortened(word));
    if (bytes > longest_stored_text) break;
    bytes += word.size() + 1;
  }
  return stored;
}

void RunLog::queue(LogEvent event) const {
  const std::lock_guard lock(queue_mutex_);
  queued_.push_back(std::move(event));
}

void RunLog::write(const LogEvent* event, Database::Commit commit) const {
  const std::lock_guard lock(queue_mutex_);
  if (event == nullptr && queued_.empty()) return;
  database_.transaction(commit, [&] {
    for (const LogEvent& earlier : queued_) append_event(database_, run_, earlier);
    if (event != nullptr) append_event(database_, run_, *event);
  });
  queued_.clear();
}

void RunLog::flush() const { write(nullptr, Database::Commit::buffered); }

void RunLog::append(const LogEvent& event) const { write(&event, Database::Commit::buffered); }

void RunLog::note(const LogEvent& event) const {
  try {
    append(event);
  } catch (const Error& error) {
    prompter_.tell(cat("warning: the ", event_name(event), " record could not be logged: ", error.what()));
  }
}

void RunLog::append_decision(const std::string& key, const Crossing& stored, const Decision& decision) {
  const std::lock_guard lock(mutex_);
  if (seen_.size() > most_remembered) std::erase_if(seen_, [](const auto& entry) { return entry.second.count == 1; });
  Seen& seen = seen_[key];
  const bool repeats = seen.count > 0 && seen.last.allowed == decision.allowed && seen.last.grant == decision.grant &&
                       (decision.grant != 0 || seen.last.decided_by == decision.decided_by);
  if (repeats) {
    // The first record stands for this one too, but only while the file that holds it is there.
    database_.require_in_place();
  } else {
    const LogEvent event = DecisionEvent{stored, decision.allowed ? Effect::allow : Effect::deny, decision.decided_by,
                                         decision.rule, redact(decision.reason)};
    write(&event, Database::Commit::on_disk);
  }
  seen = {decision, seen.count + 1};
}

Decider RunLog::last_decider(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = seen_.find(key);
  return found == seen_.end() ? Decider() : found->second.last.decided_by;
}

void RunLog::note_repeats(std::int64_t unlisted_denials) {
  RepeatsEvent repeats{.unlisted_denials = unlisted_denials};
  std::unique_lock lock(mutex_);
  for (auto& [key, seen] : seen_) {
    if (seen.count > 1 && repeats.attempts.size() < most_listed_repeats)
      repeats.attempts[key] = std::exchange(seen.count, 1);
  }
  lock.unlock();
  if (!repeats.attempts.empty() || unlisted_denials > 0) note(repeats);
}

}  // namespace keepup
