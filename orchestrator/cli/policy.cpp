#include "base/files.h"
#include "base/path.h"
#include "cli/context.h"
#include "cli/report.h"
#include "gate/replay.h"
#include "plan/prepare.h"
#include "rules/login_crossings.h"
#include "store/log.h"

namespace keepup::cli {
namespace {

Crossing tool_call(const Arguments& arguments) {
  ToolArguments values = parse_tool_arguments(arguments.all("--arg"));
  const Json object = arguments.has("--args")
                          ? arguments.parse("--args", [](const std::string& text) { return Json::parse(text); })
                          : Json();
  for (const auto& [name, value] : object.members()) values[name] = value.plain();
  return tool_crossing(arguments.get("--tool"), std::move(values));
}

PolicyMatch evaluate_subject(const Arguments& arguments, const Policy& policy) {
  const Strings subjects{"--host", "--write", "--tool", "--escalation", "--request", "--push", "--sign"};
  if (std::ranges::count_if(subjects, [&](const std::string& name) { return arguments.has(name); }) +
          (arguments.command.empty() ? 0 : 1) !=
      1) {
    throw Error(
        "keepup policy check takes exactly one thing to check",
        "give -- CMD, --host HOST:PORT, --write PATH, --tool NAME, --escalation TARGET, --request, --push or --sign");
  }
  if (arguments.has("--host")) return policy.evaluate(network_crossing(arguments.parse("--host", parse_endpoint)));
  if (arguments.has("--write"))
    return policy.evaluate(write_crossing(real_path_so_far(absolute_path(arguments.get("--write"), current_folder()))));
  if (arguments.has("--tool")) return policy.evaluate(tool_call(arguments));
  if (arguments.has("--escalation")) return policy.evaluate(escalation_crossing(arguments.get("--escalation")));
  for (const CrossingKind kind : all_kinds) {
    const std::string option = cat("--", key_of(kind));
    if (uses_login(kind) && arguments.has(option))
      return policy.evaluate(
          arguments.parse(option, [&](const std::string& text) { return parse_login_crossing(kind, text); }));
  }
  return policy.evaluate_line(arguments.command);
}

int check(const Arguments& arguments) {
  const wire::Invocation invocation = invocation_of(arguments);
  const Configuration config = load_configuration(invocation);
  const Policy in_force = config.policy(check_trust(config, invocation));
  const Policy written = config.policy(true);
  const PolicyMatch match = evaluate_subject(arguments, in_force);
  Json::List matches;
  Table rows;
  for (const Rule* rule : evaluate_subject(arguments, written).matching_rules) {
    const bool obeyed = std::ranges::any_of(match.matching_rules, [&](const Rule* used) {
      return used->place() == rule->place() && used->pattern == rule->pattern;
    });
    matches.push_back(Json::object({{"id", Json::or_null(rule->id)},
                                    {"decision", name_of(rule->effect)},
                                    {"pattern", rule->pattern},
                                    {"reason", Json::or_null(rule->reason)},
                                    {"file", rule->file},
                                    {"line", rule->line},
                                    {"trusted", obeyed}}));
    rows.push_back({cat("  ", name_of(rule->effect)), rule->place(), rule->id, rule->pattern,
                    obeyed ? rule->reason : "(not trusted, so not obeyed)"});
  }
  if (arguments.has("--json")) {
    print_json(Json::object({{"decision", name_of(match.effect)}, {"reason", match.reason}, {"matches", matches}}));
  } else {
    print_line(cat(name_of(match.effect), ": ", match.reason));
    print_table(rows);
  }
  return 0;
}

int test_examples(const Arguments& arguments) {
  wire::Invocation invocation = invocation_of(arguments);
  if (!arguments.operand.empty()) invocation.overrides.push_back({"FILE", "policy", arguments.operand});
  Json::List results;
  Table rows;
  std::size_t failed = 0;
  for (const PolicyFile& file : load_configuration(invocation, Examples::reported).policy_files) {
    for (const Example& example : file.examples) {
      const char* kind = example.should_match ? "match" : "not_match";
      const char* status = example.passed ? "pass" : "fail";
      failed += example.passed ? 0 : 1;
      results.push_back(Json::object({{"rule", example.rule},
                                      {"place", example.place},
                                      {"kind", kind},
                                      {"example", example.text},
                                      {"status", status}}));
      rows.push_back({status, example.rule, kind, example.text, example.passed ? "" : example.place});
    }
  }
  if (arguments.has("--json")) {
    print_json(Json::object({{"passed", results.size() - failed}, {"failed", failed}, {"examples", results}}));
  } else {
    print_table(rows);
    print_line(cat("examples: ", results.size() - failed, " pass, ", failed, " fail"));
  }
  return failed == 0 ? 0 : 1;
}

int replay(const Arguments& arguments) {
  const auto database = open_database();
  const std::string run = find_run(*database, arguments.operand);
  wire::Invocation invocation = invocation_of(arguments);
  read_events(*database, {.run = run}, [&](const StoredRecord& /*record*/, const LogEvent& event) {
    const auto* opening = std::get_if<RunEvent>(&event);
    if (opening != nullptr && is_folder(opening->workspace) && !arguments.has("--cd"))
      invocation.overrides.push_back({"the run's workspace", "cwd", opening->workspace});
  });
  const Configuration config = load_configuration(invocation);
  const Policy policy = config.policy(true);
  std::map<Effect, std::size_t> counts;
  Json::List crossings;
  Table rows;
  for (const auto& [crossing, effect] : replay_run(*database, run, config, policy)) {
    ++counts[effect];
    crossings.push_back(
        Json::object({{"kind", name_of(crossing.kind)}, {"target", crossing.target}, {"decision", name_of(effect)}}));
    rows.push_back({cat("  ", name_of(effect)), name_of(crossing.kind), crossing.target});
  }
  if (arguments.has("--json")) {
    print_json(Json::object({{"run", run},
                             {"profile", config.profile.name},
                             {"prompts", counts[Effect::ask]},
                             {"denials", counts[Effect::deny]},
                             {"allowed", counts[Effect::allow]},
                             {"crossings", crossings}}));
  } else {
    print_line(cat("run ", run, " under ", config.profile.name, ": prompts ", counts[Effect::ask], ", denials ",
                   counts[Effect::deny], ", allowed ", counts[Effect::allow]));
    print_table(rows);
  }
  return 0;
}

}  // namespace

Commands policy_commands() {
  return {{"policy check", "Say what policy decides, with every matching rule",
           "keepup policy check -- git push --force", check,
           profile_options({{"--host", "HOST:PORT", "check a connection"},
                            {"--write", "PATH", "check a write"},
                            {"--tool", "NAME", "check a tool call"},
                            {"--arg", "NAME=VALUE", "an argument of the tool"},
                            {"--args", "JSON", "the tool's arguments as an object"},
                            {"--escalation", "TARGET", "check a widening, such as mount:rw:/data"},
                            {"--request", "'METHOD URL'", "check an HTTP request"},
                            {"--push", "'[REPOSITORY] REF'", "check one ref of a push"},
                            {"--sign", "SUBJECT", "check a signature: commit, tag or 'ssh USER@HOST'"},
                            json_option()}),
           "", "CMD"},
          {"policy test", "Run the examples in every policy file", "keepup policy test", test_examples,
           profile_options({json_option()}), "[FILE]"},
          {"policy replay", "Count the prompts and denials that a run would cost under other dials",
           "keepup policy replay last --profile ci", replay, profile_options({json_option()}), "RUN"}};
}

}  // namespace keepup::cli
