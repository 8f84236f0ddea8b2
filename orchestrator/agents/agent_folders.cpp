#include "agents/agent_folders.h"

#include <unistd.h>

#include "agents/agent_settings.h"
#include "agents/kept_folder.h"
#include "agents/users_files.h"
#include "base/path.h"
#include "digest/digest.h"
#include "digest/state_names.h"
#include "host/cache_folder.h"
#include "profile/agent_profile.h"
#include "wire/codec.h"
#include "yaml/encoding.h"

namespace keepup::agents {
namespace {

// By entry, what it was last made from.
using CopyStamps = std::map<std::string, std::string>;

class FolderCopier {
 public:
  FolderCopier(const RecipeFolder& recipe, const SandboxPlan& plan, const Caller& caller, Strings& warnings)
      : recipe_(recipe),
        plan_(plan),
        caller_(caller),
        warnings_(warnings),
        path_(kept_agent_folder(plan.host.agent_folder, recipe.path)),
        kept_(path_, child_of(plan.host.agent_folder, "scratch"), plan.host.user),
        users_(recipe, caller, plan.fence, warnings) {}

  void update(bool reset) {
    const std::string stamps_file = cat(plan_.host.agent_folder, "/stamps-", base_name(path_));
    if (reset) empty_cache(path_);
    if (const auto stored = read_file(stamps_file, 16 * default_read_limit))
      earlier_ = wire::decode<CopyStamps>(*stored);
    for (const CopiedEntry& entry : users_.entries()) {
      if (is_outdated(entry.name, entry.stamp()))
        kept_.replace(entry.name, [&](const std::string& path) { copy(entry, path); });
    }
    for (const RecipeSettings& edits : recipe_.settings) update_settings(edits);
    if (!recipe_.instructions.empty()) update_instructions();
    for (const auto& old : earlier_) {
      const auto inner = stamps_.lower_bound(cat(old.first, '/'));
      const bool is_now_a_folder = inner != stamps_.end() && inner->first.starts_with(cat(old.first, '/'));
      if (!stamps_.contains(old.first) && !is_now_a_folder) kept_.remove(old.first);
    }
    if (stamps_ != earlier_) replace_file(stamps_file, wire::encode(stamps_));
  }

 private:
  bool is_outdated(const std::string& entry, const std::string& stamp) {
    stamps_[entry] = stamp;
    return !earlier_.contains(entry) || earlier_.at(entry) != stamp || !kept_.has(entry);
  }

  void copy(const CopiedEntry& entry, const std::string& destination) const {
    for (const auto& [name, info] : entry.files) {
      const std::string from = name.empty() ? entry.source : child_of(entry.source, name);
      const std::string to = name.empty() ? destination : child_of(destination, name);
      if (info.is_folder()) make_folders(to, 0700);
      if (info.is_regular()) write_file(to, read_file(from, SIZE_MAX).value_or(""), 0600U | (info.mode & 0100U));
      if (info.is_symlink() && symlink(read_link(from).value_or(".").c_str(), to.c_str()) != 0)
        throw system_error(cat("cannot copy ", from));
      hand_over(to, plan_.host.user);
    }
  }

  void update_settings(const RecipeSettings& edits) {
    const bool lies_apart = !edits.from.empty() && variable(caller_.environment, recipe_.variable).empty();
    const std::string source =
        lies_apart ? child_of(caller_.folders.home, edits.from) : child_of(users_.folder(), edits.name);
    const auto bytes = users_.read(source);
    SettingsContext context{plan_.variables, has_key(), Redactor({}, caller_.environment), caller_.environment};
    context.variables["WORKSPACE"] = plan_.workspace.str();
    Strings left_out;
    Json settings = parse_settings(bytes.value_or(""), source);
    try {
      settings = settings_for_inside(settings, edits, context, left_out);
    } catch (const Error& error) {
      throw error.at(source);
    }
    if ((!bytes && settings.members().empty()) || !is_outdated(edits.name, sha256_hex(settings.dump()))) return;
    if (!left_out.empty())
      warnings_.push_back(cat("left out of the copy of ", source, ", as secret: ", some_of(left_out)));
    if (!edits.take.empty()) settings = laid_over(stored_state(edits), settings);
    kept_.write(edits.name, emit_settings(settings, edits.name));
  }

  // What the agent has put in a file of its own state, less the members that come from the user.
  Json stored_state(const RecipeSettings& edits) const {
    try {
      Json state = parse_settings(kept_.read(edits.name, 16 * default_read_limit).value_or(""), edits.name);
      for (const std::string& name : edits.take) state.erase(name);
      return state;
    } catch (const Error&) {
      return Json::object();
    }
  }

  bool has_key() const { return !routed_keys(plan_.profile).empty(); }

  void update_instructions() {
    const std::string source = child_of(users_.folder(), recipe_.instructions);
    Strings parts{yaml::normalize_text(users_.read(source).value_or(""), source), std::string(sandbox_instructions()),
                  plan_.profile.instructions};
    std::erase(parts, "");
    const std::string text = join(parts, "\n\n");
    if (is_outdated(recipe_.instructions, sha256_hex(text))) kept_.write(recipe_.instructions, text);
  }

  const RecipeFolder& recipe_;
  const SandboxPlan& plan_;
  const Caller& caller_;
  Strings& warnings_;
  const std::string path_;
  KeptFolder kept_;
  UsersFiles users_;
  CopyStamps earlier_;
  CopyStamps stamps_;
};

}  // namespace

Strings prepare_agent_folders(const SandboxPlan& plan, const Caller& caller, bool reset) {
  const Fd turn = lock_folder(plan.host.agent_folder);
  Strings warnings;
  for (const RecipeFolder& folder : plan.profile.agent->folders)
    FolderCopier(folder, plan, caller, warnings).update(reset);
  return warnings;
}

}  // namespace keepup::agents
