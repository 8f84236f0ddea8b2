#include "review/changes.h"

#include <cmath>
#include <set>

#include "profile/commands.h"
#include "profile/widening.h"
#include "rules/command.h"

namespace keepup::review {
namespace {

// A list's item is a line of its own, under its key and its value. Any other line is under its key alone.
using Lines = std::map<std::pair<std::string, std::string>, std::string>;

void add_policy(Lines& lines, const Json& policy) {
  for (const char* section : {"defaults", "scripts"}) {
    for (const auto& [name, value] : policy[section].members())
      lines[{cat("policy.", section, '.', name), ""}] = value.text();
  }
  for (const Json& rule : policy["rules"].list()) {
    Strings parts;
    for (const auto& [name, value] : rule.members()) {
      if (name != "decision") parts.push_back(cat(name, ": ", value.plain()));
    }
    lines[{cat("policy.", name_of(parse_name<Effect>(rule["decision"].text(), "decision"))), join(parts, ", ")}] =
        join(parts, ", ");
  }
}

Lines lines_of(const Version& version, const Caller& caller) {
  Lines lines;
  for (const Setting& setting : version.profile.settings) {
    if (setting.key == "description" && setting.layer == Layer::built_in) continue;
    const std::string value = portable_value(setting, caller);
    if (!contains(std::array{"command", "setup.run", "instructions.text"}, setting.key))
      lines[{setting.key, setting.in_list ? value : ""}] = value;
  }
  if (!version.profile.command.empty()) lines[{"command", ""}] = shell_line(version.profile.command);
  if (!version.profile.setup.steps.empty()) lines[{"setup.run", ""}] = setup_line(version.profile.setup.steps);
  if (!version.profile.instructions.empty()) lines[{"instructions", ""}] = version.profile.instructions;
  if (!version.profile.dockerfile.empty())
    lines[{"dockerfile_sha256", ""}] = version.content["dockerfile_sha256"].text();
  for (const Json& policy : version.content["profile"]["policy"].list()) add_policy(lines, policy);
  return lines;
}

template <class Value>
Direction by_order(Value from, Value to) {
  return to > from ? Direction::widening : to < from ? Direction::narrowing : Direction::neutral;
}

Effect default_for(const std::string& kind, const std::string& written) {
  return parse_name<Effect>(
      written.empty() ? (*built_in_source("policy/default.yaml").root)["defaults"][kind].text() : written, "decision");
}

bool denies_by_default(const Version& version) {
  return std::ranges::any_of(version.policies, [](const Policy& policy) {
    return std::ranges::any_of(policy.defaults, [](const auto& entry) { return entry.second == Effect::deny; });
  });
}

// For a setting whose values have an order.
std::optional<Direction> ordered_direction(const std::string& key, const std::string& from, const std::string& to,
                                           const Profile& old, const Profile& now) {
  const std::string last = split(key, '.').back();
  const auto cap = [](const std::string& text) {
    return text.empty() || lower(text) == "none" ? HUGE_VAL : parse_number(text);
  };
  if (key == "sandbox") return by_order(old.sandbox_mode, now.sandbox_mode);
  if (key == "network.mode") return by_order(old.network, now.network);
  if (key == "caches") return by_order(old.caches, now.caches);
  if (key == "devcontainer" && now.devcontainer.empty()) return by_order(!old.devcontainer.empty(), false);
  if (key == "ssh_agent") return by_order(old.ssh_agent, now.ssh_agent);
  if (key == "history") return by_order(!old.history, !now.history);
  if (key == "stage") return by_order(!old.stage, !now.stage);
  if (key == "watch_writes") return by_order(old.watch_writes, now.watch_writes);
  if (key == "approval")
    return std::ranges::includes(old.approval.asked, now.approval.asked) ? Direction::narrowing : Direction::widening;
  if (key.starts_with("limits.")) {
    return by_order(contains(exceeded_limits(now.limits, old.limits), last),
                    contains(exceeded_limits(old.limits, now.limits), last));
  }
  // Dropping one sends the pod elsewhere as much as adding one does.
  if (key.starts_with("kubernetes.")) return Direction::widening;
  if (key.starts_with("policy.defaults.")) return by_order(default_for(last, to), default_for(last, from));
  if (!key.starts_with("budget.") && !key.starts_with("routes.")) return std::nullopt;
  if (last.starts_with("max_")) return by_order(cap(from), cap(to));
  // A lower price makes the same dollars go further.
  if (last == "input" || last == "output")
    return by_order(to.empty() ? 0 : parse_number(to), from.empty() ? 0 : parse_number(from));
  // Unset, it follows the input price, which is not known here, so that counts as widening.
  if (last == "cached_input")
    return from.empty() || to.empty() ? Direction::widening : by_order(parse_number(to), parse_number(from));
  return std::nullopt;
}

Direction direction_of(const std::string& key, const std::string& from, const std::string& to, const Version& old,
                       const Version& now) {
  if (const auto direction = ordered_direction(key, from, to, old.profile, now.profile)) return *direction;
  const bool is_added = !to.empty();
  if (contains(std::array{"description", "command", "model", "instructions", "cwd", "wait", "setup.inputs"}, key) ||
      key.starts_with("provenance.") || (key.starts_with("env.set.") && !redirects_programs(split(key, '.').back()))) {
    return Direction::neutral;
  }
  // Where the default is to deny, an `ask` opens something.
  if (key.ends_with(".ask") && is_added && denies_by_default(now)) return Direction::widening;
  const bool restrains = key == "hide" || key == "network.denied_domains" || key == "runtime" ||
                         contains(std::array{"tools.ask", "tools.deny", "policy.ask", "policy.deny"}, key);
  return (restrains ? from.empty() : !is_added) ? Direction::narrowing : Direction::widening;
}

}  // namespace

std::vector<ChangedLine> changes_between(const std::optional<Version>& before, const Version& after,
                                         const Caller& caller) {
  const Version old = before ? *before : open_version(Json::object({{"profile", Json::object()}}), "defaults", caller);
  const Lines old_lines = lines_of(old, caller);
  const Lines new_lines = lines_of(after, caller);
  std::set<Lines::key_type> places;
  for (const Lines* lines : {&old_lines, &new_lines}) {
    for (const auto& line : *lines) places.insert(line.first);
  }
  std::vector<ChangedLine> changes;
  for (const auto& place : places) {
    const auto from = old_lines.contains(place) ? std::optional(old_lines.at(place)) : std::nullopt;
    const auto to = new_lines.contains(place) ? std::optional(new_lines.at(place)) : std::nullopt;
    if (from != to)
      changes.push_back(
          {place.first, from, to, direction_of(place.first, from.value_or(""), to.value_or(""), old, after)});
  }
  return changes;
}

}  // namespace keepup::review
