#include "base/files.h"
#include "base/path.h"
#include "cli/context.h"
#include "cli/report.h"
#include "client/terminal.h"
#include "gate/redactor.h"
#include "import/import.h"
#include "plan/prepare.h"
#include "profile/catalog.h"
#include "profile/keys.h"
#include "review/draft.h"
#include "review/learn.h"
#include "store/log.h"
#include "team/published.h"
#include "yaml/convert.h"

namespace keepup::cli {
namespace {

// One broken file does not hide the others.
Json summarize(const CatalogEntry& entry, wire::Invocation invocation, const std::string& default_name) {
  Json summary = Json::object({{"name", entry.name},
                               {"layer", name_of(entry.layer)},
                               {"path", Json::or_null(entry.path)},
                               {"default", entry.name == default_name}});
  try {
    invocation.profile = entry.name;
    const Configuration config = load_configuration(invocation);
    if (!config.rejection.empty()) throw Error(config.rejection);
    const Profile& profile = config.profile;
    return summary.merge(Json::object({{"version", Json::or_null(profile.version)},
                                       {"sandbox", name_of(profile.sandbox_mode)},
                                       {"approval", profile.approval.text()},
                                       {"network", name_of(profile.network)},
                                       {"description", profile.description}}));
  } catch (const Error& error) {
    return summary.set("error", error.what());
  }
}

int list_all(const Arguments& arguments) {
  const wire::Invocation invocation = invocation_of(arguments);
  const Configuration config = load_configuration(invocation);
  Json::List profiles;
  Table rows{{"NAME", "LAYER", "SANDBOX", "APPROVAL", "NETWORK", ""}};
  for (const CatalogEntry& entry : list_profiles(config.caller)) {
    const Json& one = profiles.emplace_back(summarize(entry, invocation, config.profile.name));
    rows.push_back({cat(entry.name, one["default"].boolean() ? " (default)" : ""), one["layer"].text(),
                    one["sandbox"].text(), one["approval"].text(), one["network"].text(),
                    one["error"].is_null() ? one["description"].text() : cat("error: ", one["error"].text())});
  }
  arguments.has("--json") ? print_json(profiles) : print_table(rows);
  return 0;
}

int show_profile(const Arguments& arguments) {
  wire::Invocation invocation = invocation_of(arguments);
  if (!arguments.operand.empty()) invocation.profile = arguments.operand;
  const Configuration config = load_configuration(invocation);
  const Redactor redact(config.profile, config.caller.environment);
  std::vector<Setting> settings = config.profile.settings;
  std::ranges::stable_sort(settings, {}, &Setting::key);
  Json::List values;
  Table rows{{"KEY", "VALUE", "ORIGIN"}};
  for (const Setting& setting : settings) {
    const std::string value =
        setting.layer == Layer::flag && setting.key.starts_with("env.set.") ? redact(setting.value) : setting.value;
    values.push_back(Json::object(
        {{"key", setting.key}, {"value", value}, {"layer", name_of(setting.layer)}, {"origin", setting.place}}));
    rows.push_back(
        {setting.key, value,
         setting.layer == Layer::built_in ? setting.place : cat(name_of(setting.layer), ' ', setting.place)});
  }
  const Profile& profile = config.profile;
  const Json trust = Json::object({{"trusted", check_trust(config, invocation)},
                                   {"widens", texts_of(config.trust.widenings)},
                                   {"sha256", config.trust.empty() ? Json() : Json(config.trust.digest())}});
  if (arguments.has("--json")) {
    print_json(Json::object({{"name", profile.name},
                             {"version", Json::or_null(profile.version)},
                             {"sandbox", name_of(profile.sandbox_mode)},
                             {"approval", profile.approval.text()},
                             {"network", name_of(profile.network)},
                             {"settings", values},
                             {"trust", trust}}));
  } else {
    print_line(cat("profile ", profile.name, profile.version.empty() ? "" : ", version ", profile.version));
    print_table(rows);
  }
  return 0;
}

int import_file(const Arguments& arguments) {
  const Caller caller = current_caller();
  const Imported imported = import_settings(
      arguments.operand, {caller, [&](const std::string& path) { return mount_objection(path, caller); }});
  const std::string text = yaml::emit(imported.document());
  // Loads the text as a profile or policy, so that an invalid one is never printed.
  const Source source{arguments.operand + " as imported", Layer::user, "",
                      std::make_shared<yaml::Node>(yaml::parse(text, "the import"))};
  Profile profile;
  if (!imported.is_policy) apply_file(profile, source, *source.root, caller);
  for (const Source& policy : imported.is_policy ? std::vector{source} : profile.inline_policies)
    read_policy(policy, caller);

  const char* kind = imported.is_policy ? "policy" : "profile";
  for (const std::string& note : imported.notes) print_notice(note);
  if (arguments.has("--json")) {
    print_json(Json::object({{"kind", kind}, {kind, imported.document()}, {"notes", imported.notes}}));
  } else {
    print(cat("# A ", kind, " imported from ", imported.origin, ".\n", text));
  }
  return 0;
}

int learn(const Arguments& arguments) {
  const auto database = open_database();
  const std::string run = find_run(*database, arguments.operand);
  const std::string name =
      arguments.has("--name") ? arguments.parse("--name", review::draft_name) : cat("learned-", run.substr(0, 8));
  const review::Learned learned = review::learn_from(*database, run, current_environment());
  const std::string stem = cat(learned.workspace, "/.keepup/profiles/", name);
  const std::string path = cat(stem, ".yaml");
  if (file_info(path) || file_info(cat(stem, ".yml")))
    throw Error(cat("a draft named '", name, "' exists"), "choose another with --name");
  make_own_folder(parent_of(path));
  replace_file(path, yaml::emit(learned.profile));
  for (const std::string& note : learned.notes) print_notice(note);
  if (arguments.has("--json")) {
    print_json(Json::object({{"name", name}, {"path", path}, {"profile", learned.profile}, {"notes", learned.notes}}));
  } else {
    print_line(cat("wrote ", path, "; see 'keepup draft review ", name, "'"));
  }
  return 0;
}

}  // namespace

Commands profile_commands() {
  return {{"profile list", "List the profiles of every layer", "keepup profile list", list_all, {json_option()}},
          {"profile show", "Show a profile's values and where each comes from", "keepup profile show ci", show_profile,
           profile_options({json_option()}), "[NAME]"},
          {"profile import",
           "Print a profile or policy from another tool's settings",
           "keepup profile import ~/.codex/config.toml",
           import_file,
           {json_option()},
           "FILE"},
          {"profile learn",
           "Write the narrowest draft under which a run would not have been stopped",
           "keepup profile learn last --name build",
           learn,
           {{"--name", "NAME", "the draft's name"}, json_option()},
           "RUN"}};
}

}  // namespace keepup::cli
