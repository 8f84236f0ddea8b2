#include "team/version.h"

#include <filesystem>

#include "base/path.h"
#include "digest/digest.h"
#include "profile/catalog.h"
#include "profile/policy_file.h"
#include "yaml/convert.h"

namespace keepup {
namespace {

// True for a setting that `content_of` writes in another form, or that a later setting has undone.
bool is_left_out(const Setting& setting, const Profile& profile) {
  if (setting.key == "image" || setting.key == "dockerfile")
    return (setting.key == "dockerfile") == profile.dockerfile.empty();
  if (setting.key.starts_with("env.set.")) return !profile.variables.contains(setting.path.back());
  if (setting.key == "description") return profile.description.empty();
  return setting.key == "policy" || setting.key == "command" || setting.key.starts_with("instructions");
}

}  // namespace

std::string portable_value(const Setting& setting, const Caller& caller) {
  const bool is_path = contains(
      std::array{"additional_directories", "readable_directories", "hide", "show", "env.files", "cwd", "dockerfile",
                 "build.context", "setup.inputs", "private_directories", "compose", "devcontainer"},
      setting.key);
  if (!is_path || !setting.value.starts_with('/') || setting.written.starts_with('/')) return setting.value;
  if (setting.written.starts_with('~') && is_within(setting.value, caller.folders.home)) {
    return cat("~/", relative_to(setting.value, caller.folders.home));
  }
  const std::string relative = std::filesystem::path(setting.value).lexically_relative(caller.workspace);
  return relative.starts_with('~') ? cat("./", relative) : relative;
}

Json build_document(const BuildOptions& build) {
  return sorted(Json::object({{"context", Json::or_null(build.context)},
                              {"args", Json::object({build.arguments.begin(), build.arguments.end()})},
                              {"target", Json::or_null(build.target)}}));
}

void put_setting(Json& document, const Strings& path, const std::string& value, bool in_list) {
  Json member = document[path.front()];
  if (path.size() > 1) {
    put_setting(member, {path.begin() + 1, path.end()}, value, in_list);
  } else if (in_list) {
    Strings items = member.strings();
    add_unique(items, value);
    std::ranges::sort(items);
    member = items;
  } else {
    member = value;
  }
  document.set(path.front(), std::move(member));
}

Json sorted(const Json& value) {
  Json::List items;
  for (const Json& item : value.list()) items.push_back(sorted(item));
  Json::Members members;
  for (const auto& [name, member] : value.members()) {
    if (!member.is_null()) members.emplace_back(name, sorted(member));
  }
  std::ranges::sort(members, {}, [](const auto& member) -> const std::string& { return member.first; });
  return value.is_list() ? Json(std::move(items)) : value.is_object() ? Json::object(std::move(members)) : value;
}

Json content_of(const Profile& profile, const Caller& caller) {
  Json flat = Json::object({{"extends", Json::or_null(profile.base)}});
  Strings steps;
  Strings compose_files;
  for (const Setting& setting : profile.settings) {
    // The order of these matters, and `put_setting` sorts.
    if (setting.key == "setup.run" || setting.key == "compose") {
      (setting.key == "compose" ? compose_files : steps).push_back(portable_value(setting, caller));
    } else if (setting.layer != Layer::built_in && !is_left_out(setting, profile)) {
      put_setting(flat, setting.path, portable_value(setting, caller), setting.in_list);
    }
  }
  if (!steps.empty()) flat.set("setup", Json(flat["setup"]).set("run", steps));
  if (!compose_files.empty()) flat.set("compose", compose_files);
  if (!profile.command.empty()) flat.set("command", profile.command);
  if (!profile.instructions.empty()) flat.set("instructions", Json::object({{"text", profile.instructions}}));
  Json::List policies;
  for (const Source& source : policy_sources(profile, caller)) {
    read_policy(source, caller).require_examples();
    if (!source.root->is_empty()) policies.push_back(yaml::to_json(*source.root));
  }
  if (!policies.empty()) flat.set("policy", std::move(policies));
  const Json dockerfile = profile.dockerfile.empty() ? Json() : Json(sha256_hex(dockerfile_text(profile)));
  return sorted(Json::object({{"profile", std::move(flat)}, {"dockerfile_sha256", dockerfile}}));
}

std::string version_of(const Json& content) { return sha256_hex(content.dump()); }

std::string short_version(const std::string& version) { return version.substr(0, 12); }

Version open_version(const Json& content, const std::string& path, const Caller& caller) {
  Version version{version_of(content), content};
  Source source = parse_source(path, Layer::project, content["profile"].dump());
  source.digest = version.id;
  version.chain = chain_from(source, Layer::built_in, caller);
  version.profile = merge_chain(version.chain, caller);
  const auto is_file = [](const Source& one) { return one.layer != Layer::built_in; };
  if (std::ranges::count_if(version.chain, is_file) > 1 || !version.profile.policy_files.empty() ||
      !version.profile.instructions_file.empty()) {
    throw Error("its content refers to another file");
  }
  for (const Source& policy : version.profile.inline_policies)
    version.policies.push_back(read_policy(policy, caller).policy);
  return version;
}

}  // namespace keepup
