#include "profile/project/project_files.h"

#include "base/files.h"
#include "base/path.h"
#include "digest/digest.h"
#include "profile/dotenv.h"
#include "profile/widening.h"
#include "yaml/convert.h"

namespace keepup {

std::string ProjectFiles::read(const std::string& path, const std::string& place, Escalation::Kind kind) {
  auto bytes = read_file(path);
  if (!bytes) throw Error(cat(place, ": ", path, " does not exist"), "check the path");
  if (caller.in_workspace(path)) to_trust_[path] = sha256_hex(*bytes);
  add_unique(reach_, {kind, path});
  return std::move(*bytes);
}

std::optional<std::string> ProjectFiles::borrow(const std::string& name) {
  add_unique(reach_, {Escalation::Kind::env, name});
  if (!caller.environment.contains(name)) return std::nullopt;
  ++borrowings_;
  return profile.borrowed_variables[name] = caller.environment.at(name);
}

void ProjectFiles::trust_variables(const std::string& dotenv, const Environment& variables) {
  if (caller.in_workspace(dotenv)) to_trust_[dotenv] = sha256_hex(join(to_entries(variables), {"\0", 1}));
}

// A variable can choose an image or a path, so the file that it comes from has to be trusted like the one that uses it.
std::optional<std::string> ProjectFiles::borrow_from(const std::string& dotenv, const std::string& name) {
  const auto [known, is_new] = dotenvs_.try_emplace(dotenv);
  if (is_new && exists(dotenv) && !is_folder(dotenv)) known->second = read_variable_file(dotenv, profile, caller);
  if (!known->second.contains(name)) return std::nullopt;
  trust_variables(dotenv, known->second);
  add_unique(reach_, {Escalation::Kind::env_file, dotenv});
  ++borrowings_;
  return profile.borrowed_variables[name] = known->second.at(name);
}

Environment ProjectFiles::borrow_all(const std::string& dotenv, bool is_for_the_sandbox) {
  Environment variables = read_variable_file(dotenv, profile, caller);
  add_unique(reach_, {Escalation::Kind::env_file, dotenv});
  if (is_for_the_sandbox) trust_variables(dotenv, variables);
  profile.borrowed_variables.insert(variables.begin(), variables.end());
  return variables;
}

// Nobody has agreed to anything yet, and an agent may be shown the question, so it holds no borrowed value.
Escalations ProjectFiles::widenings_since(const Profile& before) const {
  using Kind = Escalation::Kind;
  Escalations added = widenings(before, profile);
  if (borrowings_ > 0) {
    std::erase_if(added, [](const Escalation& one) { return one.kind == Kind::setup || one.kind == Kind::image; });
    for (const Setting& setting : profile.settings) {
      if (!setting.is_from_project_file) continue;
      if (setting.key == "setup.run") added.push_back({Kind::setup, setting.value});
      if (setting.path.back() == "image") added.push_back({Kind::image, setting.value});
    }
  }
  Escalations all = reach_;
  append_all(all, std::move(added));
  return all;
}

std::string existing_path(const std::string& path) {
  if (!best_effort::exists(path)) throw Error(cat(path, " does not exist"), "check the path");
  return path;
}

void ProjectFiles::note(const std::string& key, const yaml::Node& node) {
  const std::string written = yaml::to_json(node).plain();
  const Layer layer = is_within(node.place, caller.workspace) ? Layer::project : Layer::user;
  profile.settings.push_back({key, written, node.place, layer, true, split(key, '.'), written, true});
}

void ProjectFiles::leave_out(const std::string& place, const std::string& what, const std::string& why) {
  const std::string shown = is_within(place, caller.workspace) ? relative_to(place, caller.workspace) : place;
  not_applied_.push_back(cat(shown, ": ", what, " is not applied: ", why));
}

}  // namespace keepup
