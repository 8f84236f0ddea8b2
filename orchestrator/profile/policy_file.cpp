#include "profile/policy_file.h"

#include <set>

#include "base/files.h"
#include "base/path.h"
#include "base/units.h"
#include "profile/invisible.h"
#include "profile/keys.h"
#include "rules/login_crossings.h"

namespace keepup {
namespace {

constexpr std::array<std::pair<const char*, CrossingKind>, 8> subjects{{{"command", CrossingKind::command},
                                                                        {"host", CrossingKind::network},
                                                                        {"path", CrossingKind::file_write},
                                                                        {"tool", CrossingKind::tool},
                                                                        {"escalation", CrossingKind::escalation},
                                                                        {"request", CrossingKind::request},
                                                                        {"push", CrossingKind::push},
                                                                        {"sign", CrossingKind::sign}}};

Effect read_effect(const yaml::Node& node) {
  return node.parse([](const std::string& text) { return parse_name<Effect>(text, "decision"); });
}

// The paths that rules are matched against have their symlinks resolved, so a pattern must too. An `allow` in the
// workspace is the exception, or a sandbox could plant a symlink to make it cover any other folder.
std::string path_pattern(const std::string& text, Effect effect, const Caller& caller) {
  std::string path = expand_path(text, caller.workspace, caller.folders.home);
  if (effect == Effect::allow && is_within(path, caller.workspace)) return path;
  return is_out_of_reach(path) ? best_effort::real_path_so_far(path) : real_path_so_far(path);
}

void read_subject(Rule& rule, const yaml::Node& subject, const Caller& caller) {
  rule.written = rule.pattern = join(subject.texts(), " ");
  if (trim(rule.pattern).empty())
    throw Error(cat(subject.place, ": '", subject.key, "' is empty"), "say what the rule matches");
  if (rule.kind == CrossingKind::command) {
    rule.command.words = subject.type == yaml::Node::Type::list ? subject.texts() : subject.parse(split_words);
    rule.command.words[0] = base_name(rule.command.words[0]);
    if (is_assignment(rule.command.words[0])) {
      throw Error(cat(subject.place, ": '", rule.pattern, "' starts with a variable"),
                  "start the pattern with the program");
    }
  } else if (rule.kind == CrossingKind::network) {
    for (const yaml::Node* item : subject.items())
      std::ranges::move(item->parse(parse_hosts), std::back_inserter(rule.hosts));
  } else if (uses_login(rule.kind)) {
    rule.login = subject.parse([&](const std::string& text) { return LoginPattern(rule.kind, text); });
  } else {
    rule.pattern =
        rule.kind == CrossingKind::file_write ? path_pattern(subject.text(), rule.effect, caller) : subject.text();
  }
}

Rule read_rule(const yaml::Node& node, const Source& source, const Caller& caller) {
  node.allow_only({"id", "command", "with", "exact", "host", "path", "tool", "args", "escalation", "request", "push",
                   "sign", "decision", "reason", "match", "not_match"});
  const auto problem = [&](const char* what, const char* hint) {
    return Error(cat(node.place, ": the rule ", what), hint);
  };
  if (node["decision"].is_empty()) throw problem("has no decision", "add 'decision:' with allow, ask or deny");
  Rule rule{.id = join(node["id"].texts(), " "),
            .effect = read_effect(node["decision"]),
            .reason = join(node["reason"].texts(), " "),
            .file = source.path,
            .line = node.line};
  int found = 0;
  for (const auto& [key, kind] : subjects) {
    if (node[key].key.empty()) continue;
    ++found;
    rule.kind = kind;
    read_subject(rule, node[key], caller);
  }
  if (found != 1)
    throw problem("needs exactly one subject",
                  "give one of command, host, path, tool, escalation, request, push or sign");
  rule.command.with = node["with"].texts();
  rule.command.exact = !node["exact"].key.empty() && node["exact"].parse(parse_boolean);
  if (rule.command.exact && (rule.kind != CrossingKind::command || !rule.command.with.empty()))
    throw problem("has 'exact' without a plain 'command'", "remove 'exact' or 'with'");
  for (const yaml::Node& argument : node["args"].entries()) rule.tool_arguments[argument.key] = argument.texts();
  if (!rule.command.with.empty() && rule.kind != CrossingKind::command)
    throw problem("has 'with' but no 'command'", "remove 'with'");
  if (!rule.tool_arguments.empty() && rule.kind != CrossingKind::tool)
    throw problem("has 'args' but no 'tool'", "for a command, use 'with'");
  return rule;
}

// A restriction on `git push` that was pasted with a no-break space must still stop the push. An `allow` is never
// widened this way.
std::optional<Rule> as_seen(const Rule& rule) {
  if (rule.kind != CrossingKind::command || rule.effect == Effect::allow) return std::nullopt;
  Rule twin = rule;
  twin.command.words = words_as_seen(rule.command.words);
  twin.command.with = words_as_seen(rule.command.with);
  const bool differs = twin.command.words != rule.command.words || twin.command.with != rule.command.with;
  return differs && !twin.command.words.empty() ? std::optional(std::move(twin)) : std::nullopt;
}

bool example_matches(const Policy& one_rule, const std::string& text, const Caller& caller) {
  const Rule& rule = one_rule.rules.front();
  if (rule.kind == CrossingKind::command) return !one_rule.evaluate_line({"sh", "-c", text}).matching_rules.empty();
  Crossing crossing = escalation_crossing(text);
  if (rule.kind == CrossingKind::network) crossing = network_crossing(parse_endpoint(text));
  if (rule.kind == CrossingKind::file_write) crossing = write_crossing(path_pattern(text, rule.effect, caller));
  if (uses_login(rule.kind)) crossing = parse_login_crossing(rule.kind, text);
  if (rule.kind == CrossingKind::tool) {
    const Strings words = split_words(text);
    crossing = tool_crossing(words[0], parse_tool_arguments({words.begin() + 1, words.end()}));
  }
  return !one_rule.evaluate(crossing).matching_rules.empty();
}

void run_examples(PolicyFile& file, const Rule& rule, const yaml::Node& node, const Caller& caller) {
  for (const bool should_match : {true, false}) {
    for (const yaml::Node* item : node[should_match ? "match" : "not_match"].items()) {
      const Policy alone{.rules = {rule}, .scripts = file.policy.scripts};
      const bool matched = item->parse([&](const std::string& text) { return example_matches(alone, text, caller); });
      file.examples.push_back({rule.name(), item->place, item->text(), should_match, matched == should_match});
    }
  }
}

}  // namespace

void PolicyFile::require_examples() const {
  for (const Example& example : examples) {
    if (example.passed) continue;
    throw Error(
        cat(example.place, ": the rule '", example.rule, example.should_match ? "' does not match" : "' matches",
            " its ", example.should_match ? "match" : "not_match", " example '", example.text, "'"),
        "correct the rule or the example; 'keepup policy test' runs them all");
  }
}

PolicyFile read_policy(const Source& source, const Caller& caller) {
  const yaml::Node& root = *source.root;
  root.allow_only({"defaults", "scripts", "rules"});
  PolicyFile file{source};

  root["defaults"].allow_only(kind_keys());
  for (const yaml::Node& entry : root["defaults"].entries()) {
    file.policy.defaults[parse_name<CrossingKind>(entry.key, "kind")] = read_effect(entry);
  }
  for (const yaml::Node& entry : root["scripts"].entries()) {
    const auto body = split_script(entry.text());
    if (!body || body->empty()) {
      throw Error(cat(entry.place, ": the script '", entry.text(), "' cannot be split into commands"),
                  "use plain commands");
    }
    for (const SimpleCommand& command : *body) file.policy.scripts[entry.key].push_back(command.words);
  }
  std::set<std::string> ids;
  for (const yaml::Node* node : root["rules"].items()) {
    const Rule& rule = file.policy.rules.emplace_back(read_rule(*node, source, caller));
    if (!rule.id.empty() && !ids.insert(rule.id).second) {
      throw Error(cat((*node)["id"].place, ": repeated rule id '", rule.id, "'"), "give each rule its own id");
    }
    run_examples(file, rule, *node, caller);
    if (auto twin = as_seen(rule)) file.policy.rules.push_back(std::move(*twin));
  }
  return file;
}

std::vector<Source> policy_sources(const Profile& profile, const Caller& caller) {
  std::vector<Source> sources;
  for (const std::string& path : profile.policy_files) {
    const auto source = read_source(path, Layer::user, caller);
    if (!source)
      throw Error(cat(profile.setting("policy", path).place, ": ", path, " does not exist"), "check the path");
    sources.push_back(*source);
  }
  std::ranges::copy(profile.inline_policies, std::back_inserter(sources));
  return sources;
}

}  // namespace keepup
