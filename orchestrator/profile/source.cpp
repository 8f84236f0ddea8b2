#include "profile/source.h"

#include <mutex>

#include "base/digest.h"
#include "base/files.h"
#include "base/path.h"
#include "profile/built_in.h"

namespace keepup {
namespace {

bool is_work_tree(const std::string& folder) {
  const auto git = file_info(child_of(folder, ".git"));
  return git && (git->is_regular() || exists(child_of(folder, ".git/HEAD")));
}

}  // namespace

std::string Site::layer_folder(Layer layer) const {
  return layer == Layer::system ? folders.system
         : layer == Layer::user ? folders.config
                                : child_of(workspace, ".keepup");
}

bool Site::in_workspace(const std::string& path) const {
  for (std::string part = path; part != "/"; part = parent_of(part)) {
    if (is_within(best_effort::real_path(part).value_or(part), workspace)) return true;
  }
  return false;
}

Site locate_site(const std::string& folder, Environment environment) {
  const auto real = real_path(folder);
  if (!real || !is_folder(*real))
    throw Error(cat("the folder ", folder, " does not exist"), "name a folder to start in");
  Site site{.folders = folders_of(environment), .folder = *real, .workspace = *real};
  site.environment = std::move(environment);
  for (std::string above = *real; above != "/"; above = parent_of(above)) {
    // A repository of dotfiles in the home folder does not make all of it one project.
    if (above == site.folders.home) break;
    if (!is_work_tree(above)) continue;
    site.workspace = above;
    if (!best_effort::exists(planted_marker(site.folders, above))) break;
    site.passed_over = above;
  }
  if (site.passed_over == site.workspace) site.passed_over.clear();
  return site;
}

std::string project_folder(const Folders& folders, const std::string& workspace) {
  return cat(folders.state, "/projects/", sha256_hex(workspace).substr(0, 24));
}

std::string project_folder(const Site& site) { return project_folder(site.folders, site.workspace); }

std::string planted_marker(const Folders& folders, const std::string& folder) {
  return child_of(project_folder(folders, folder), "made-by-a-sandbox");
}

std::optional<Source> read_source(const std::string& path, Layer layer, const Site& site) {
  const auto bytes = read_file(path);
  if (!bytes) {
    if (file_info(path)) throw Error(cat(path, " is a link to a file that does not exist"), "repair or remove it");
    return std::nullopt;
  }
  // A workspace that holds a whole layer is refused, or is under full-access; either way the layer is the user's own.
  const bool own =
      (layer == Layer::user || layer == Layer::system) && is_within(site.layer_folder(layer), site.workspace);
  return parse_source(path, !own && site.in_workspace(path) ? Layer::project : layer, *bytes);
}

const Source& built_in_source(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, Source> sources;
  const std::lock_guard lock(mutex);
  Source& source = sources[name];
  if (!source.root) source = parse_source(cat("built-in:", name), Layer::built_in, built_in_files().at(name));
  return source;
}

std::optional<Source> read_layer_file(const std::string& name, Layer layer, const Site& site) {
  const std::string stem = child_of(site.layer_folder(layer), name);
  auto source = read_source(cat(stem, ".yaml"), layer, site);
  auto other = read_source(cat(stem, ".yml"), layer, site);
  if (source && other) throw Error(cat("both ", source->path, " and ", other->path, " exist"), "keep one of them");
  return source ? source : other;
}

// The daemon reads every file on every run, and parses one again only when its bytes have changed.
Source parse_source(const std::string& path, Layer layer, std::string_view bytes) {
  constexpr std::size_t most_kept = 64;
  static std::mutex mutex;
  static std::map<std::string, Source> parsed;
  const std::string digest = sha256_hex(bytes);
  const std::lock_guard lock(mutex);
  if (parsed.size() > most_kept) parsed.clear();
  Source& kept = parsed[path];
  if (kept.digest != digest) kept = {path, layer, digest, std::make_shared<yaml::Node>(yaml::parse(bytes, path))};
  kept.layer = layer;
  return kept;
}

}  // namespace keepup
