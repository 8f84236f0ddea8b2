#include "profile/profile.h"

#include "base/files.h"

namespace keepup {

std::string ApprovalDial::text() const {
  if (asked.empty()) return "never";
  if (asked.size() == all_kinds.size()) return "on-request";
  Strings keys;
  for (const CrossingKind kind : all_kinds) {
    const bool is_implied = uses_login(kind) && asks(CrossingKind::network);
    if (asks(kind) != is_implied) keys.push_back(cat(is_implied ? "no-" : "", key_of(kind)));
  }
  return join(keys, ",");
}

ApprovalDial ApprovalDial::parse(const std::string& text) {
  const std::string word = replace_all(lower(text), "_", "-");
  if (word == "never") return {};
  if (word == "on-request") return {{all_kinds.begin(), all_kinds.end()}};
  if (word == "untrusted") {
    throw Error("the approval value 'untrusted' is retired",
                "use on-request, with 'defaults: {command: ask}' in policy.yaml");
  }
  if (word == "on-failure") {
    throw Error("the approval value 'on-failure' is retired", "use on-request, or never where nobody can answer");
  }
  std::map<CrossingKind, bool> named;
  for (const CrossingKind kind : all_kinds) {
    if (contains(split(text, ','), key_of(kind))) named[kind] = true;
    if (uses_login(kind) && contains(split(text, ','), cat("no-", key_of(kind)))) named[kind] = false;
  }
  if (named.empty() || named.size() != split(text, ',').size()) {
    throw Error(cat("unknown approval policy '", text, "'"), suggest(text, {"on-request", "never"}));
  }
  return of(named);
}

ApprovalDial ApprovalDial::of(const std::map<CrossingKind, bool>& named) {
  ApprovalDial dial;
  for (const CrossingKind kind : all_kinds) {
    if (named.contains(kind) ? named.at(kind) : uses_login(kind) && dial.asks(CrossingKind::network))
      dial.asked.insert(kind);
  }
  return dial;
}

Strings ApprovalDial::beyond(const ApprovalDial& other) const {
  Strings keys;
  for (const CrossingKind kind : asked) {
    if (!other.asks(kind) && !(uses_login(kind) && contains(keys, "network"))) keys.push_back(key_of(kind));
  }
  return keys;
}

std::map<std::string, double> Limits::amounts() const {
  const auto amount = [](std::int64_t value) { return static_cast<double>(value); };
  return {{"timeout", amount(timeout.count())},
          {"idle", amount(idle.count())},
          {"memory", amount(memory)},
          {"pids", amount(pids)},
          {"shm", amount(shm)},
          {"output", amount(output)},
          {"egress", amount(egress)},
          {"cache", amount(cache)},
          {"cpus", cpus}};
}

const Setting& Profile::setting(std::string_view key, std::string_view value) const {
  static const Setting none;
  const auto found = std::find_if(settings.rbegin(), settings.rend(), [&](const Setting& candidate) {
    return candidate.key == key && (value.empty() || candidate.value == value);
  });
  return found == settings.rend() ? none : *found;
}

std::string Profile::place_of(const std::string& prefix) const {
  const auto first = std::ranges::find_if(settings, [&](const Setting& one) { return one.key.starts_with(prefix); });
  return first == settings.end() ? "" : first->place;
}

void Budget::lower_to(const Budget& most) {
  const auto lower_one = [](auto& own, auto cap) {
    if (cap > 0 && (own <= 0 || own > cap)) own = cap;
  };
  lower_one(max_requests, most.max_requests);
  lower_one(max_tokens, most.max_tokens);
  lower_one(max_budget_usd, most.max_budget_usd);
}

std::string dockerfile_text(const Profile& profile) {
  if (auto bytes = read_file(profile.dockerfile)) return std::move(*bytes);
  throw Error(cat(profile.setting("dockerfile").place, ": ", profile.dockerfile, " does not exist"), "check the path");
}

}  // namespace keepup
