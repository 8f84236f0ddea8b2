#include "review/draft_test.h"

#include <filesystem>

#include "base/files.h"
#include "base/path.h"
#include "base/random.h"
#include "base/scope_exit.h"
#include "digest/state_names.h"
#include "rules/tool_effects.h"
#include "store/log.h"

namespace keepup::review {
namespace {

constexpr Duration most_time = std::chrono::minutes(5);
constexpr std::int64_t most_output = std::int64_t{1} << 20U;
constexpr Budget most_cost{.max_requests = 20, .max_tokens = 100'000, .max_budget_usd = 0.5};

Json bounded_limits(const Limits& asked) {
  const auto lesser = [](std::int64_t own, std::int64_t most) { return own > 0 ? std::min(own, most) : most; };
  return Json::object({{"timeout", cat(lesser(asked.timeout.count(), most_time.count()), "ms")},
                       {"output", lesser(asked.output, most_output)}});
}

// The draft's restraints hold. Of what it allows, only commands and tools are kept, and the loader
// bounds those by the tester's own policy.
Json::List bounded_policies(const Json& written) {
  Json::List policies;
  for (const Json& policy : written.list()) {
    Json::List rules = policy["rules"].list();
    std::erase_if(rules, [](const Json& rule) {
      return parse_name<Effect>(rule["decision"].text(), "decision") == Effect::allow && rule["command"].is_null() &&
             rule["tool"].is_null();
    });
    const Json defaults =
        Json::object({{"command", policy["defaults"]["command"]}, {"tool", policy["defaults"]["tool"]}});
    policies.push_back(Json(policy).set("rules", std::move(rules)).set("defaults", defaults));
  }
  return policies;
}

Json bounded_routes(const Version& version) {
  Json routes;
  for (auto [name, route] : version.profile.routes) {
    route.budget.lower_to(most_cost);
    Json one = version.content["profile"]["routes"][name];
    one.set("max_requests", route.budget.max_requests).set("max_tokens", route.budget.max_tokens);
    routes.set(name, route.input_price + route.output_price > 0 ? one.set("max_budget_usd", route.budget.max_budget_usd)
                                                                : one);
  }
  return routes;
}

// Built up from locked-down, so that a key which is not named here has no effect in a test.
Json bounded_profile(const Draft& draft, const Version& version, const DraftTestOptions& options) {
  const Json& written = version.content["profile"];
  Json profile = Json::object({{"extends", "locked-down"}, {"limits", bounded_limits(version.profile.limits)}});
  for (const char* key : {"command", "model", "instructions", "hide", "image"}) profile.set(key, written[key]);
  profile.set("dockerfile", Json::or_null(version.profile.dockerfile));
  profile.set("build", build_document(version.profile.build));
  if (options.files.empty() && is_within(real_path(version.profile.cwd).value_or("/"), draft.caller().workspace))
    profile.set("cwd", written["cwd"]);
  profile.set("env", Json::object({{"set", written["env"]["set"]},
                                   {"inherit", options.allow_secrets ? written["env"]["inherit"] : Json()}}));
  if (options.allow_secrets && !written["routes"].is_null())
    profile.set("routes", bounded_routes(version)).set("network", "gated");
  if (options.allow_writes) profile.set("sandbox", "workspace-write");

  Strings mutating = draft.sensitive_tools();
  if (!options.allow_writes) mutating.insert(mutating.end(), writing_tools().begin(), writing_tools().end());
  Json::List rules;
  Strings denied = written["tools"]["deny"].strings();
  for (const std::string& tool : mutating) {
    add_unique(denied, tool);
    rules.push_back(Json::object(
        {{"command", Strings{tool}}, {"decision", "deny"}, {"reason", "a draft's test denies mutating tools"}}));
  }
  if (!options.allow_writes) {
    rules.push_back(Json::object({{"path", "/**"},
                                  {"decision", "deny"},
                                  {"reason", "a draft's test is read-only; an owner can pass --allow-writes"}}));
  }
  Json::List policies = bounded_policies(written["policy"]);
  policies.push_back(Json::object({{"defaults", Json::object({{"network", "deny"}})}, {"rules", std::move(rules)}}));
  Strings allowed = written["tools"]["allow"].strings();
  std::erase_if(allowed, [&](const std::string& tool) {
    return std::ranges::any_of(denied, [&](const std::string& pattern) { return glob_match(pattern, tool); });
  });
  profile.set("tools", Json(written["tools"]).set("allow", allowed).set("deny", denied));
  return sorted(profile.set("policy", std::move(policies)));
}

void copy_files(const Strings& files, const Caller& caller, const std::string& scratch) {
  namespace fs = std::filesystem;
  make_folders(scratch, 0700);
  for (const std::string& file : files) {
    const std::string path = absolute_path(file, caller.folder);
    const std::string copy =
        child_of(scratch, is_within(path, caller.workspace) ? relative_to(path, caller.workspace) : base_name(path));
    // A link could lead the copy to a file that the caller never meant, or lead a later copy out of the scratch folder.
    if (is_within(path, caller.workspace) && real_path(path).value_or(path) != path)
      throw Error(cat("--file: ", file, " is reached through a symlink"), "name the real file");
    if (real_path_so_far(copy) != absolute_path(copy, "/"))
      throw Error(cat("--file: ", file, " has the name of another"), "name each file once");
    make_folders(parent_of(copy), 0755);
    std::error_code failure;
    fs::copy(real_path(path).value_or(path), copy,
             fs::copy_options::recursive | fs::copy_options::copy_symlinks | fs::copy_options::skip_existing, failure);
    if (failure) throw Error(cat("--file: cannot copy ", file, ": ", failure.message()), "check the path");
  }
}

DraftTestResult result_of(const wire::Finished& finished, Database& database, const DraftTestOptions& options) {
  constexpr std::size_t most_denied = 20;
  DraftTestResult result{
      .run = finished.run,
      .status = finished.status,
      .outcome = finished.outcome == wire::Outcome::caller_left ? wire::Outcome::cancelled : finished.outcome,
      .writes = options.allow_writes,
      .secrets = options.allow_secrets};
  const auto take = [&](const StoredRecord& /*record*/, const LogEvent& event) {
    if (const auto* run = std::get_if<RunEvent>(&event)) result.command = run->command;
    const auto* decided = std::get_if<DecisionEvent>(&event);
    if (decided == nullptr) return;
    if (decided->decided_by == DecidedBy::budget) result.outcome = wire::Outcome::budget_spent;
    if (decided->decision == Effect::deny && result.denied.size() < most_denied)
      add_unique(result.denied, cat(name_of(decided->crossing.kind), ' ', decided->crossing.target));
  };
  if (!finished.run.empty()) read_events(database, {.run = finished.run}, take);
  result.passed = finished.status == 0 && result.outcome == wire::Outcome::exited;
  return result;
}

}  // namespace

DraftEvent test_draft(const Draft& draft, const DraftTestOptions& options, const StreamCallbacks& callbacks) {
  return draft.act(DraftAction::test, options.key_file, [&](const Actor& actor, DraftEvent& entry) {
    const Version version = draft.version();
    entry.version = version.id;
    entry.base = draft.base();
    if (options.allow_writes) actor.require(Role::owner, "approve a test that writes");
    if (options.allow_secrets) actor.require(Role::owner, "approve a test that uses secrets");
    actor.prove();

    const Caller& caller = draft.caller();
    const std::string id = random_hex(6);
    const std::string folder = cat(project_folder(caller), "/trials/", id);
    const std::string scratch = cat(temporary_folder(caller.environment), "/keepup-draft-", id);
    const ScopeExit clean_up([&] {
      remove_tree(folder);
      remove_tree(scratch);
    });
    wire::Launch launch{.invocation = options.invocation, .command = options.command};
    launch.invocation.profile = cat(folder, '/', draft.name(), ".draft.yaml");
    launch.invocation.draft_version = version.id;
    make_folders(folder, 0700);
    write_file(launch.invocation.profile, bounded_profile(draft, version, options).dump(), 0600);
    if (!options.files.empty()) copy_files(options.files, caller, launch.invocation.folder = scratch);

    const wire::Finished finished = run_piped(std::move(launch), callbacks);
    for (const std::string& note : finished.notes) callbacks.on_notice(note);
    entry.result = result_of(finished, draft.database(), options);
    draft.log(entry);
  });
}

}  // namespace keepup::review
