#include "team/published.h"

#include "base/files.h"
#include "base/path.h"
#include "team/record_store.h"
#include "yaml/convert.h"

namespace keepup {
namespace {

std::optional<ActiveVersion> find_active(const Caller& caller, const std::string& name) {
  const RecordStore store(caller, name);
  const auto activation = store.last_activation();
  if (!activation) return std::nullopt;
  const Verification verification = store.check(*activation, read_roster(caller));
  if (!verification.version) return ActiveVersion{verification.problem};
  const auto holds_policy = [policies = verification.version->content["profile"]["policy"]](const Source& source) {
    const std::string content = sorted(yaml::to_json(*source.root)).dump();
    return std::ranges::any_of(policies.list(), [&](const Json& held) { return held.dump() == content; });
  };
  return ActiveVersion{.id = verification.version->id,
                       .chain = verification.version->chain,
                       .vouched = verification.vouched,
                       .holds_policy = holds_policy};
}

}  // namespace

std::vector<CatalogEntry> list_profiles(const Caller& caller) {
  std::vector<CatalogEntry> entries = list_profile_files(caller);
  // A version stays active when its draft is gone.
  for (const std::string& name : list_folder(child_of(layer_folder(caller, Layer::project), "published"))) {
    const auto activation = RecordStore(caller, name).last_activation();
    if (!activation || is_built_in_profile(name)) continue;
    std::erase_if(entries, [&](const CatalogEntry& entry) { return entry.name == name; });
    entries.push_back({name, Layer::project, activation->path});
  }
  return entries;
}

PublishedProfiles published_profiles() { return {find_active, list_profiles}; }

}  // namespace keepup
