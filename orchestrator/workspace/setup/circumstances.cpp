#include "workspace/setup/circumstances.h"

#include "base/json.h"
#include "digest/digest.h"
#include "plan/variables.h"
#include "wire/codec.h"

namespace keepup {
namespace {

constexpr const char* circumstances_name = "circumstances";

}  // namespace

Circumstances Circumstances::of(const SandboxPlan& plan, const Caller& caller) {
  const Profile& profile = plan.profile;
  Circumstances found{.kept = profile.hidden};
  for (const Strings* paths : {&profile.readable, &profile.writable, &profile.shown}) append_all(found.had, *paths);
  for (const auto& [name, value] : passed_variables(profile, caller.environment)) {
    // An agent's recipe sets some, and those are no secret.
    const Setting& set = profile.setting(cat("env.set.", name));
    if (set.layer != Layer::flag || set.place.starts_with('-')) found.had.push_back(cat("env:", name));
  }
  for (const auto& entry : profile.credentials) found.had.push_back(cat("credential:", entry.first));
  if (profile.ssh_agent) found.had.emplace_back("ssh-agent");
  if (plan.fence.may_write(plan.workspace)) found.kept.emplace_back("writable");
  std::ranges::sort(found.had);
  std::ranges::sort(found.kept);
  return found;
}

bool Circumstances::can_serve(const Circumstances& other) const {
  return std::ranges::includes(other.had, had) && std::ranges::includes(kept, other.kept);
}

void Circumstances::save(const std::string& setup_folder) const {
  replace_file(child_of(setup_folder, circumstances_name), Json::object({{"had", had}, {"kept", kept}}).dump());
}

std::string find_setup(const std::string& setups, const std::string& key, const Circumstances& circumstances) {
  std::string own = cat(key, '-', sha256_hex(wire::encode(circumstances)).substr(0, 16));
  const auto is_done = [&](const std::string& name) { return exists(cat(setups, '/', name, "/result")); };
  for (const std::string& name : is_done(own) ? Strings{} : list_folder(setups)) {
    if (!name.starts_with(key) || !is_done(name)) continue;
    const Json saved = Json::parse_or_null(best_effort::read_file(cat(setups, '/', name, '/', circumstances_name)));
    if (saved.is_object() && Circumstances{saved["had"].strings(), saved["kept"].strings()}.can_serve(circumstances))
      return name;
  }
  return own;
}

}  // namespace keepup
