#include "base/files.h"
#include "base/path.h"
#include "cli/command.h"
#include "cli/context.h"
#include "cli/report.h"
#include "client/terminal.h"
#include "gate/launch.h"
#include "plan/prepare.h"
#include "profile/project/devcontainer.h"
#include "store/approvals.h"
#include "team/published.h"
#include "yaml/convert.h"

namespace keepup::cli {
namespace {

// The project's files down to two folders deep, those nearer the top first, from the workspace.
Strings shallow_files(const std::string& workspace) {
  constexpr std::size_t most_files = 20'000;
  constexpr std::array others_code{"node_modules", "vendor", "target", "build", "dist", "venv", "third_party"};
  Strings files = list_folder(workspace);
  for (std::size_t i = 0; i < files.size() && files.size() < most_files; ++i) {
    const std::string folder = files[i];
    const std::string path = child_of(workspace, folder);
    if (std::ranges::count(folder, '/') > 1 || base_name(path).starts_with('.') ||
        contains(others_code, base_name(path)) || !best_effort::file_info(path).value_or(FileInfo{}).is_folder())
      continue;
    for (const std::string& name : best_effort::list_folder(path)) files.push_back(child_of(folder, name));
  }
  return files;
}

// Each host set that the project needs, and a file that says so.
std::map<std::string, std::string> needed_host_sets(const std::string& workspace) {
  const Strings files = shallow_files(workspace);
  std::map<std::string, std::string> sets;
  for (const yaml::Node& set : built_in_source("policy/lock-files.yaml").root->entries()) {
    for (const std::string& pattern : set.texts()) {
      const auto file =
          std::ranges::find_if(files, [&](const std::string& path) { return glob_match(pattern, base_name(path)); });
      if (file != files.end()) sets.emplace(cat('@', set.key), *file);
    }
  }
  return sets;
}

std::string first_profile(const std::map<std::string, std::string>& sets) {
  std::string text =
      "# This project's sandbox. `keepup profile show` lists every setting, and where it comes from.\nextends: "
      "workspace-write\n\n# These hosts are reached with no question; any other asks first.\nnetwork:\n  mode: gated\n "
      " allowed_domains:\n";
  // A file's name must not be able to end the comment.
  for (const auto& [set, file] : sets)
    text += cat("    - \"", set, "\"  # for ", replace_all(Json(file).dump_ascii(), "\"", ""), '\n');
  return cat(text, R"(    # - api.example.com
  # publish: [3000]     # serve a port inside on this machine's localhost
  # host_ports: [5432]  # reach a port of this machine from inside

# Untracked .env files are hidden. If the project needs its own:
# show: [.env]
)");
}

// The key that would use each file in which the project describes its environment. They are only suggested: such a file
// needs the user's trust, and brings images that may have to be pulled.
std::map<std::string, std::string> environment_files(const std::string& workspace) {
  std::map<std::string, std::string> files;
  if (const std::string path = find_compose_file(workspace); !path.empty()) files["compose"] = base_name(path);
  if (const Strings paths = find_devcontainer_files(workspace); !paths.empty())
    files["devcontainer"] = relative_to(paths.front(), workspace);
  return files;
}

std::string suggested_keys(const std::map<std::string, std::string>& files) {
  std::string text = files.empty() ? "" : "\n# The project describes an environment of its own. To use it:\n";
  for (const auto& [key, file] : files) text += cat("# ", yaml::emit(Json::object({{key, file}})));
  return text;
}

// The user asked for these files, and they hold nothing that the project chose. An edit makes keepup ask again.
void trust_written_files(const Configuration& config) {
  Database database(config.caller.folders.state, Database::Missing::create);
  const Request request{.crossing = config.trust.crossing(config.caller.workspace),
                        .reason = "keepup init wrote these files"};
  resolve_approval(
      database, request_approval(database, config.caller.workspace, request),
      {.allow = true, .scope = Scope::project, .by = {DecidedBy::resolve, current_user()}, .reason = "keepup init"});
}

int init_project(const Arguments& arguments) {
  const wire::Invocation invocation = invocation_of(arguments);
  const Configuration before = load_configuration(invocation);
  const Caller& caller = before.caller;
  if (const std::string why = mount_objection(caller.workspace, caller); !why.empty())
    throw Error(cat("cannot use ", caller.workspace, " as a project: ", why), "change to a project's folder");
  const std::string folder = layer_folder(caller, Layer::project);
  const std::string profile = child_of(folder, "profiles/project.yaml");
  const std::string config = child_of(folder, "config.yaml");
  const auto is_published = [](const CatalogEntry& entry) {
    return entry.name == "project" && entry.layer == Layer::project;
  };
  if (read_layer_file("config", Layer::project, caller) || std::ranges::any_of(list_profiles(caller), is_published))
    throw Error(cat(folder, " already has a config.yaml or a profile named project"),
                "edit those, or remove them to start again");

  const auto sets = needed_host_sets(caller.workspace);
  const auto described = environment_files(caller.workspace);

  make_own_folder(folder);
  make_own_folder(parent_of(profile));
  replace_file(profile, first_profile(sets) + suggested_keys(described));
  replace_file(config, "# The profile that is used here when no other is named.\nprofile: project\n");

  const Configuration after = load_configuration(invocation);
  const auto is_ours = [&](const auto& file) { return file.first == profile || file.first == config; };
  if (!after.trust.empty() && std::ranges::all_of(after.trust.files, is_ours)) trust_written_files(after);
  Strings names;
  for (const auto& set : sets) names.push_back(set.first);
  const bool is_trusted = check_trust(after, invocation);
  if (arguments.has("--json")) {
    print_json(Json::object({{"profile", profile}, {"config", config}, {"host_sets", names}, {"trusted", is_trusted}})
                   .merge(Json::object({described.begin(), described.end()})));
    return 0;
  }
  print_line(cat("wrote ", relative_to(profile, caller.folder), ", which allows ",
                 names.empty() ? "no hosts, as there is no lock file" : join(names, ", ")));
  print_line(cat("wrote ", relative_to(config, caller.folder), ", which makes it this project's default"));
  for (const auto& [key, file] : described) {
    print_line(cat("found ", file, "; to use ", key == "compose" ? "its services" : "it", ", uncomment '", key,
                   ":' in the profile", key == "compose" ? "" : ", or pass --devcontainer"));
  }
  if (before.profile.name != "workspace-write")
    print_notice(cat("warning: here it takes the place of your own default, ", before.profile.name,
                     "; to build on that, change its 'extends:'"));
  if (is_trusted)
    print_line(
        "You trust both as they are now; others who use them are asked once. Next: keepup run, or keepup agent claude");
  return 0;
}

}  // namespace

Commands init_commands() {
  return {{"init",
           "Write a first profile for this project, from its lock files",
           "keepup init",
           init_project,
           {json_option()}}};
}

}  // namespace keepup::cli
