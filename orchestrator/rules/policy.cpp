#include "rules/policy.h"

#include <cctype>

#include "base/path.h"
#include "rules/login_crossings.h"

namespace keepup {
namespace {

Strings replace_start(const Strings& words, std::size_t count, Strings start) {
  start.insert(start.end(), words.begin() + static_cast<std::ptrdiff_t>(count), words.end());
  return start;
}

// Lets a rule about a named script match the commands of its body, and the reverse, by adding readings for both.
void add_aliases(const Policy& policy, std::vector<Reading>& readings) {
  for (const Reading& reading : std::vector(readings)) {
    for (const auto& [name, body] : policy.scripts) {
      for (const Strings& command : body) {
        if (reading.words[0] == name) {
          // Allowing one command of a longer body does not allow the whole script.
          for (Reading& alias : readings_of(replace_start(reading.words, 1, command))) {
            alias.may_allow = alias.may_allow && reading.may_allow && body.size() == 1;
            readings.push_back(std::move(alias));
          }
        }
        const Strings plain = plain_words(command);
        if (reading.words.size() >= plain.size() && std::equal(plain.begin(), plain.end(), reading.words.begin())) {
          readings.push_back({replace_start(reading.words, plain.size(), {name}), reading.may_allow});
        }
      }
    }
  }
}

bool matches_path(const std::string& pattern, const std::string& path) {
  const std::size_t fixed = std::min(pattern.find('*'), pattern.find('?'));
  const std::string_view start = std::string_view(pattern).substr(0, pattern.rfind('/', fixed));
  return path.starts_with(start) && path_match(pattern, path);
}

bool matches_tool(const Rule& rule, const Crossing& crossing) {
  return glob_match(rule.pattern, crossing.tool) && std::ranges::all_of(rule.tool_arguments, [&](const auto& wanted) {
           const auto given = crossing.tool_arguments.find(wanted.first);
           return given != crossing.tool_arguments.end() &&
                  std::ranges::any_of(wanted.second, [&](const auto& glob) { return glob_match(glob, given->second); });
         });
}

bool matches(const Rule& rule, const Crossing& crossing, const std::vector<Reading>& readings) {
  switch (rule.kind) {
    case CrossingKind::network:
      return any_matches(rule.hosts, crossing.endpoint);
    case CrossingKind::file_write:
      return matches_path(rule.pattern, crossing.target);
    case CrossingKind::escalation:
      return glob_match(rule.pattern, crossing.target);
    case CrossingKind::tool:
      return matches_tool(rule, crossing);
    case CrossingKind::request:
    case CrossingKind::push:
    case CrossingKind::sign:
      return rule.login.matches(crossing, rule.effect);
    case CrossingKind::command:
      break;
  }
  if (rule.command.exact && rule.effect == Effect::allow)
    return !crossing.command.unparsed && rule.command.matches(crossing.command.words);
  return std::ranges::any_of(readings, [&](const Reading& reading) {
    return (rule.effect != Effect::allow || (reading.may_allow && !crossing.command.unparsed)) &&
           rule.command.matches(reading.words);
  });
}

bool restricts(const Rule& rule) { return rule.kind == CrossingKind::command && rule.effect != Effect::allow; }

// A rule that restricts a program which the words mention anywhere.
const Rule* mentioned_restriction(const Policy& policy, const Strings& words) {
  std::string text = join(words, " ");
  std::erase_if(text, [](char c) { return c == '\\' || c == '\'' || c == '"'; });
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '.' && c != '+'; }, ' ');
  const std::string padded = cat(' ', text, ' ');
  for (const Rule& rule : policy.rules) {
    if (restricts(rule) && glob_match(cat("* ", replace_all(rule.command.words[0], "-", " "), " *"), padded))
      return &rule;
  }
  return nullptr;
}

PolicyMatch evaluate_unbounded(const Policy& policy, const Crossing& crossing) {
  std::vector<Reading> readings = readings_of(crossing.command.words);
  if (!policy.scripts.empty()) add_aliases(policy, readings);

  PolicyMatch result;
  for (const Rule& rule : policy.rules) {
    if (rule.kind != crossing.kind || !matches(rule, crossing, readings)) continue;
    result.matching_rules.push_back(&rule);
    if (result.rule == nullptr || rule.effect > result.rule->effect) result.rule = &rule;
  }
  if (result.rule != nullptr) {
    result.effect = result.rule->effect;
    result.reason = result.rule->reason.empty() ? cat("matches '", result.rule->pattern, "'") : result.rule->reason;
    return result;
  }
  if (crossing.kind == CrossingKind::request && crossing.tool == reading_tool)
    return {.effect = Effect::allow, .reason = "no rule matches, and the request only reads"};
  if (const auto fallback = policy.defaults.find(crossing.kind); fallback != policy.defaults.end())
    result.effect = fallback->second;
  result.reason = cat("no rule matches, and the default for ", key_of(crossing.kind), " is ", name_of(result.effect));
  if (crossing.command.unparsed && result.effect == Effect::allow) {
    if (const Rule* rule = mentioned_restriction(policy, crossing.command.words)) {
      return {Effect::ask, rule, {rule}, cat("the script cannot be parsed and mentions ", rule->command.words[0])};
    }
  }
  return result;
}

}  // namespace

PolicyMatch Policy::evaluate(const Crossing& crossing) const {
  PolicyMatch own = evaluate_unbounded(*this, crossing);
  if (!bound || own.effect != Effect::allow) return own;
  PolicyMatch outer = evaluate_unbounded(*bound, crossing);
  return outer.effect == Effect::allow ? std::move(own) : std::move(outer);
}

std::vector<std::pair<Crossing, PolicyMatch>> Policy::evaluate_launch(const Strings& argv) const {
  Crossing whole = command_crossing({argv});
  const PolicyMatch outer = evaluate(whole);
  PolicyMatch allowed{Effect::allow};
  std::vector<std::pair<Crossing, PolicyMatch>> stopped;
  const std::vector<SimpleCommand> commands = commands_of(argv);
  // A rule may restrict the shell itself, whatever its script holds.
  if (commands.front().words != argv && outer.rule != nullptr && outer.effect != Effect::allow) {
    stopped.emplace_back(whole, outer);
  }
  for (const SimpleCommand& command : commands) {
    Crossing part = command_crossing(command);
    PolicyMatch match = evaluate(part);
    if (match.effect != Effect::allow) {
      stopped.emplace_back(std::move(part), std::move(match));
    } else if (allowed.reason.empty()) {
      allowed = std::move(match);
    }
  }
  // Refusals come first, so that nobody is asked about a line that cannot run anyway.
  std::ranges::stable_sort(stopped, std::greater{}, [](const auto& part) { return part.second.effect; });
  if (!stopped.empty()) return stopped;
  whole.target = shell_line(argv);
  return {{std::move(whole), std::move(allowed)}};
}

PolicyMatch Policy::evaluate_line(const Strings& argv) const {
  PolicyMatch result = evaluate_launch(argv).front().second;
  for (const SimpleCommand& command : commands_of(argv)) {
    for (const Rule* rule : evaluate(command_crossing(command)).matching_rules) add_unique(result.matching_rules, rule);
  }
  return result;
}

bool Policy::restricts_programs() const { return std::ranges::any_of(rules, restricts); }

std::vector<HostPattern> Policy::request_hosts() const {
  std::vector<HostPattern> hosts = bound ? bound->request_hosts() : std::vector<HostPattern>{};
  for (const Rule& rule : rules) {
    if (const auto& host = rule.login.host(); host && rule.kind == CrossingKind::request) hosts.push_back(*host);
  }
  return hosts;
}

}  // namespace keepup
