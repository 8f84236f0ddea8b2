#include "profile/catalog.h"

#include "base/files.h"
#include "base/path.h"
#include "profile/keys.h"
#include "profile/team/shelf.h"

namespace keepup {
namespace {

constexpr std::array built_in_names{"locked-down", "read-only", "workspace-write", "ci", "full-access"};
constexpr std::array file_layers{Layer::project, Layer::user, Layer::system};

bool is_yaml_name(const std::string& name) { return name.ends_with(".yaml") || name.ends_with(".yml"); }

// `skipped` are the files already in the chain: a profile may extend the one of its own name in a lower layer.
std::optional<Source> find_named(const std::string& name, Layer highest, const Site& site, const Strings& skipped) {
  for (const Layer layer : file_layers) {
    auto source = layer <= highest ? read_layer_file(cat("profiles/", name), layer, site) : std::nullopt;
    if (source && is_built_in_profile(name)) {
      throw Error(cat(source->path, ": the name '", name, "' is reserved for a built-in profile"),
                  cat("rename the file, and start it with 'extends: ", name, "'"));
    }
    if (source && !contains(skipped, source->path)) return source;
  }
  if (is_built_in_profile(name)) return built_in_source(cat("profiles/", name, ".yaml"));
  return std::nullopt;
}

Source find_profile(const std::string& reference, const std::string& folder, Layer highest, const Site& site,
                    const Strings& chain) {
  const auto cycle = [&] {
    return Error(cat("'", reference, "' extends itself"), cat("break the cycle: ", join(chain, " -> ")));
  };
  if (!is_profile_name(reference)) {
    const std::string path = expand_path(reference, folder, site.folders.home);
    if (contains(chain, path)) throw cycle();
    if (auto source = read_source(path, Layer::user, site)) return *source;
    throw Error(cat("the profile file ", path, " does not exist"), "check the path, or see 'keepup profile list'");
  }
  if (auto source = find_named(reference, highest, site, chain)) return *source;
  if (has_profile(reference, highest, site)) throw cycle();
  Strings names;
  for (const CatalogEntry& entry : list_profiles(site)) {
    if (entry.layer <= highest) names.push_back(entry.name);
  }
  throw Error(cat("unknown profile '", reference, "'"), suggest(reference, names));
}

}  // namespace

std::vector<CatalogEntry> list_profiles(const Site& site) {
  std::vector<CatalogEntry> entries;
  entries.reserve(built_in_names.size());
  for (const char* name : built_in_names) entries.push_back({name, Layer::built_in, ""});
  for (const Layer layer : file_layers) {
    const std::string folder = child_of(site.layer_folder(layer), "profiles");
    for (const std::string& file : list_folder(folder)) {
      const std::string name = file.substr(0, file.rfind('.'));
      if (is_yaml_name(file) && !file.starts_with('.') &&
          std::ranges::find(entries, name, &CatalogEntry::name) == entries.end()) {
        entries.push_back({name, layer, child_of(folder, file)});
      }
    }
  }
  // A version stays active when its draft is gone.
  for (const std::string& name : list_folder(child_of(site.layer_folder(Layer::project), "published"))) {
    const auto activation = Shelf(site, name).last_activation();
    if (!activation || is_built_in_profile(name)) continue;
    std::erase_if(entries, [&](const CatalogEntry& entry) { return entry.name == name; });
    entries.push_back({name, Layer::project, activation->path});
  }
  return entries;
}

bool has_profile(const std::string& name, Layer highest, const Site& site) {
  return is_profile_name(name) && find_named(name, highest, site, {});
}

std::vector<Source> profile_chain(const std::string& reference, const std::string& folder, Layer highest,
                                  const Site& site) {
  return chain_from(find_profile(reference, folder, highest, site, {}), highest, site);
}

std::vector<Source> chain_from(const Source& top, Layer highest, const Site& site) {
  constexpr std::size_t longest_chain = 16;
  std::vector<Source> chain{top};
  for (Strings paths;;) {
    const Source child = chain.back();
    const yaml::Node& parent = (*child.root)["extends"];
    if (parent.key.empty()) break;
    paths.push_back(child.path);
    chain.push_back(parent.parse([&](const std::string& name) {
      if (chain.size() == longest_chain) throw Error(cat("more than ", longest_chain, " profiles extend each other"));
      // A project cannot slip a file in beneath one of the user's own profiles.
      return find_profile(name, parent_of(child.path), std::min(child.layer, highest), site, paths);
    }));
  }
  chain.push_back(built_in_source("profiles/defaults.yaml"));
  std::ranges::reverse(chain);
  return chain;
}

Profile merge_chain(const std::vector<Source>& chain, const Site& site) {
  Profile profile;
  for (const Source& source : chain) {
    profile.description.clear();
    apply_file(profile, source, *source.root, site);
    const std::string file = base_name(source.path);
    profile.name = file.substr(0, file.rfind('.'));
    if (source.layer == Layer::built_in && is_built_in_profile(profile.name)) profile.base = profile.name;
  }
  for (auto& route : profile.routes) route.second.budget.lower_to(profile.budget);
  return profile;
}

bool is_profile_name(const std::string& reference) { return !contains(reference, '/') && !is_yaml_name(reference); }

bool is_built_in_profile(const std::string& name) { return contains(built_in_names, name); }

}  // namespace keepup
