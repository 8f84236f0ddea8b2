#include "profile/catalog.h"

#include "base/files.h"
#include "base/path.h"
#include "profile/credentials.h"
#include "profile/keys.h"

namespace keepup {
namespace {

constexpr std::array built_in_names{"locked-down", "read-only", "workspace-write", "ci", "full-access"};
constexpr std::array file_layers{Layer::project, Layer::user, Layer::system};

bool is_yaml_name(const std::string& name) { return name.ends_with(".yaml") || name.ends_with(".yml"); }

// `skipped` are the files already in the chain: a profile may extend the one of its own name in a lower layer.
std::optional<Source> find_named(const std::string& name, Layer highest, const Caller& caller, const Strings& skipped) {
  for (const Layer layer : file_layers) {
    auto source = layer <= highest ? read_layer_file(cat("profiles/", name), layer, caller) : std::nullopt;
    if (source && is_built_in_profile(name)) {
      throw Error(cat(source->path, ": the name '", name, "' is reserved for a built-in profile"),
                  cat("rename the file, and start it with 'extends: ", name, "'"));
    }
    if (source && !contains(skipped, source->path)) return source;
  }
  if (is_built_in_profile(name)) return built_in_source(cat("profiles/", name, ".yaml"));
  return std::nullopt;
}

Source find_profile(const std::string& reference, const std::string& folder, Layer highest, const Caller& caller,
                    const Strings& chain, ListProfiles known = list_profile_files) {
  const auto cycle = [&] {
    return Error(cat("'", reference, "' extends itself"), cat("break the cycle: ", join(chain, " -> ")));
  };
  if (!is_profile_name(reference)) {
    const std::string path = expand_path(reference, folder, caller.folders.home);
    if (contains(chain, path)) throw cycle();
    if (auto source = read_source(path, Layer::user, caller)) return *source;
    throw Error(cat("the profile file ", path, " does not exist"), "check the path, or see 'keepup profile list'");
  }
  if (auto source = find_named(reference, highest, caller, chain)) return *source;
  if (has_profile(reference, highest, caller)) throw cycle();
  Strings names;
  for (const CatalogEntry& entry : known(caller)) {
    if (entry.layer <= highest) names.push_back(entry.name);
  }
  throw Error(cat("unknown profile '", reference, "'"), suggest(reference, names));
}

}  // namespace

std::vector<CatalogEntry> list_profile_files(const Caller& caller) {
  std::vector<CatalogEntry> entries;
  entries.reserve(built_in_names.size());
  for (const char* name : built_in_names) entries.push_back({name, Layer::built_in, ""});
  for (const Layer layer : file_layers) {
    const std::string folder = child_of(layer_folder(caller, layer), "profiles");
    for (const std::string& file : list_folder(folder)) {
      const std::string name = file.substr(0, file.rfind('.'));
      if (is_yaml_name(file) && !file.starts_with('.') &&
          std::ranges::find(entries, name, &CatalogEntry::name) == entries.end()) {
        entries.push_back({name, layer, child_of(folder, file)});
      }
    }
  }

  return entries;
}

bool has_profile(const std::string& name, Layer highest, const Caller& caller) {
  return is_profile_name(name) && find_named(name, highest, caller, {});
}

std::vector<Source> profile_chain(const std::string& reference, const std::string& folder, Layer highest,
                                  const Caller& caller, ListProfiles known) {
  return chain_from(find_profile(reference, folder, highest, caller, {}, known), highest, caller);
}

std::vector<Source> chain_from(const Source& top, Layer highest, const Caller& caller) {
  constexpr std::size_t longest_chain = 16;
  std::vector<Source> chain{top};
  for (Strings paths;;) {
    const Source child = chain.back();
    const yaml::Node& parent = (*child.root)["extends"];
    if (parent.key.empty()) break;
    paths.push_back(child.path);
    chain.push_back(parent.parse([&](const std::string& name) {
      if (chain.size() == longest_chain) throw Error(cat("more than ", longest_chain, " profiles extend each other"));
      // A parent is never looked for in a higher layer, or a project could supply the base of the user's own profile.
      return find_profile(name, parent_of(child.path), std::min(child.layer, highest), caller, paths);
    }));
  }
  chain.push_back(built_in_source("profiles/defaults.yaml"));
  std::ranges::reverse(chain);
  return chain;
}

Profile merge_chain(const std::vector<Source>& chain, const Caller& caller) {
  Profile profile;
  for (const Source& source : chain) {
    profile.description.clear();
    apply_file(profile, source, *source.root, caller);
    const std::string file = base_name(source.path);
    profile.name = file.substr(0, file.rfind('.'));
    if (source.layer == Layer::built_in && is_built_in_profile(profile.name)) profile.base = profile.name;
  }
  check_project_credentials(profile);
  for (auto& route : profile.routes) route.second.budget.lower_to(profile.budget);
  return profile;
}

bool is_profile_name(const std::string& reference) { return !contains(reference, '/') && !is_yaml_name(reference); }

bool is_built_in_profile(const std::string& name) { return contains(built_in_names, name); }

}  // namespace keepup
