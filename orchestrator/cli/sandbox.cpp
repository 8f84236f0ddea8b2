#include "base/files.h"
#include "cli/context.h"
#include "cli/report.h"
#include "cli/selftest/selftest.h"
#include "client/connect.h"
#include "digest/state_names.h"
#include "plan/prepare.h"
#include "store/json_forms.h"
#include "store/registry.h"

namespace keepup::cli {
namespace {

Json engine_json(const wire::EngineDescription& engine) {
  Json json = Json::object({{"name", engine.name}, {"version", engine.version}, {"rootless", engine.is_rootless}});
  if (engine.address.empty()) return json;
  return json.set("selinux", engine.has_selinux)
      .set("api_version", engine.api_version)
      .set("address", engine.address)
      .set("remote", engine.is_remote);
}

int status(const Arguments& arguments) {
  const wire::Invocation invocation = invocation_of(arguments);
  const Configuration config = load_configuration(invocation);
  const Profile& profile = config.profile;
  const auto link = connect_daemon(config.caller.environment, IfAbsent::start);
  const auto [engine, spares, unenforced] =
      std::get<wire::EngineReport>(ask_daemon(*link, wire::DescribeEngine{invocation}));
  const std::vector<LiveSandbox> sandboxes =
      live_sandboxes(config.caller.folders.state, ci_job(config.caller.environment));
  const Json report = Json::object({{"backend", name_of(profile.backend)},
                                    {"engine", engine_json(engine)},
                                    {"profile", profile.name},
                                    {"mode", name_of(profile.sandbox_mode)},
                                    {"approval", profile.approval.text()},
                                    {"network", name_of(profile.network)},
                                    {"workspace", config.caller.workspace},
                                    {"trusted", check_trust(config, invocation)},
                                    {"sandboxes", to_json_list(sandboxes)},
                                    {"spares", spares},
                                    {"unenforced", unenforced}});
  if (arguments.has("--json")) {
    print_json(report);
    return 0;
  }

  Table rows{{"backend", name_of(profile.backend)},
             {"engine", cat(engine.name, ' ', engine.version, engine.is_rootless ? ", rootless" : "",
                            engine.address.empty() ? "" : cat(" (API ", engine.api_version, ") at ", engine.address))}};
  for (const char* key : {"profile", "mode", "approval", "network", "workspace", "spares"})
    rows.push_back({key, report[key].plain()});
  rows.push_back({"sandboxes", cat(sandboxes.size())});
  for (const LiveSandbox& one : sandboxes) {
    rows.push_back({"", cat(one.summary.name.empty() ? one.summary.id : one.summary.name, " (", one.summary.text(),
                            ") in ", one.workspace)});
  }
  for (const std::string& gap : unenforced.empty() ? Strings{"nothing"} : unenforced)
    rows.push_back({"cannot enforce", gap});
  print_table(rows);
  return 0;
}

std::string xml_text(const std::string& text) {
  std::string out = printable(text);
  for (const auto& [letter, entity] : {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}})
    out = replace_all(std::move(out), letter, entity);
  return out;
}

std::string junit_report(const std::vector<CheckResult>& results) {
  const auto count = [&](CheckStatus wanted) { return std::ranges::count(results, wanted, &CheckResult::status); };
  std::string xml = cat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"keepup sandbox test\" tests=\"",
                        results.size(), "\" failures=\"", count(CheckStatus::fail), "\" skipped=\"",
                        count(CheckStatus::skip), "\">\n");
  for (const CheckResult& result : results) {
    xml += cat(R"(  <testcase classname="sandbox" name=")", xml_text(result.name), "\">");
    if (result.status != CheckStatus::pass)
      xml += cat('<', result.status == CheckStatus::fail ? "failure" : "skipped", " message=\"",
                 xml_text(result.detail), "\"/>");
    xml += "</testcase>\n";
  }
  return cat(xml, "</testsuite>\n");
}

int test_fence(const Arguments& arguments) {
  const wire::Invocation invocation = invocation_of(arguments);
  const Configuration config = load_configuration(invocation);
  if (!check_trust(config, invocation))
    throw Error(cat("the profile ", config.profile.name, " is not trusted"), "pass the --trust above");
  const std::vector<CheckResult> results = test_sandbox(config);
  std::map<CheckStatus, std::size_t> counts;
  Json::List checks;
  Table rows;
  for (const CheckResult& result : results) {
    ++counts[result.status];
    checks.push_back(
        Json::object({{"name", result.name}, {"status", name_of(result.status)}, {"detail", result.detail}}));
    rows.push_back({name_of(result.status), result.name, result.detail});
  }
  rows.push_back({});
  const std::string junit = arguments.get("--junit");
  if (arguments.has("--junit") && junit != "-") write_file(junit, junit_report(results), 0666);
  if (junit == "-") {
    print(junit_report(results));
  } else if (arguments.has("--json")) {
    print_json(Json::object({{"profile", config.profile.name}, {"checks", checks}}));
  } else {
    print_table(rows);
    print_line(cat("profile ", config.profile.name, ": ", counts[CheckStatus::pass], " pass, ",
                   counts[CheckStatus::fail], " fail, ", counts[CheckStatus::skip], " skip"));
  }
  return counts[CheckStatus::fail] == 0 ? 0 : 1;
}

}  // namespace

Commands sandbox_commands() {
  return {{"sandbox status", "Show the engine, the active profile and the live sandboxes", "keepup sandbox status",
           status, profile_options({json_option()})},
          {"sandbox test", "Try to get out of a real sandbox, and report what held",
           "keepup sandbox test --profile ci --junit report.xml", test_fence,
           profile_options({{"--junit", "FILE", "also write a JUnit report; - for stdout"}, json_option()})}};
}

}  // namespace keepup::cli
