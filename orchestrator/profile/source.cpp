#include "profile/source.h"

#include <mutex>

#include "base/files.h"
#include "base/path.h"
#include "digest/digest.h"
#include "digest/state_names.h"
#include "git/layout.h"
#include "profile/built_in.h"

namespace keepup {

std::string layer_folder(const Caller& caller, Layer layer) {
  if (layer == Layer::system) return caller.folders.system;
  return layer == Layer::user ? caller.folders.config : child_of(caller.workspace, ".keepup");
}

Caller locate_caller(const std::string& folder, Environment environment) {
  const auto real = real_path(folder);
  if (!real || !is_folder(*real))
    throw Error(cat("the folder ", folder, " does not exist"), "name a folder to start in");
  Caller caller{.folders = folders_of(environment), .folder = *real, .workspace = *real};
  caller.environment = std::move(environment);
  // The daemon opens these, and is in another folder.
  for (const char* name : trusted_roots_variables) {
    if (!variable(caller.environment, name).empty())
      caller.environment[name] = absolute_path(caller.environment[name], *real);
  }
  for (std::string above = *real; above != "/"; above = parent_of(above)) {
    // A repository of dotfiles in the home folder does not make all of it one project.
    if (above == caller.folders.home) break;
    if (!is_work_tree(above)) continue;
    caller.workspace = above;
    if (!best_effort::exists(planted_marker(caller.folders, above))) break;
    caller.passed_over = above;
  }
  if (caller.passed_over == caller.workspace) caller.passed_over.clear();
  return caller;
}

bool passes_writable_link(const std::string& path, Strings writable, const Caller& caller) {
  Strings links;
  follow_links(path, &links);
  if (links.empty()) return false;
  append_all(writable, {caller.workspace, repository_of(caller.workspace)});
  for (std::string& root : writable) root = real_path_so_far(root);
  return std::ranges::any_of(links, [&](const std::string& link) { return is_beneath_any(link, writable); });
}

std::optional<Source> read_source(const std::string& path, Layer layer, const Caller& caller) {
  // Most of the files that a run looks for are not there.
  if (!best_effort::file_info(path) && means_absent(errno)) return std::nullopt;
  const auto bytes = read_file(path);
  if (!bytes) {
    if (file_info(path)) throw Error(cat(path, " is a link to a file that does not exist"), "repair or remove it");
    return std::nullopt;
  }
  // A workspace that holds the whole user or system layer is refused later, except under full-access. Either way, that
  // layer's files do not count as the project's.
  const bool own =
      (layer == Layer::user || layer == Layer::system) && is_within(layer_folder(caller, layer), caller.workspace);
  return parse_source(path, !own && caller.in_workspace(path) ? Layer::project : layer, *bytes);
}

const Source& built_in_source(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, Source> sources;
  const std::lock_guard lock(mutex);
  Source& source = sources[name];
  if (!source.root) source = parse_source(cat("built-in:", name), Layer::built_in, built_in_files().at(name));
  return source;
}

std::optional<Source> read_layer_file(const std::string& name, Layer layer, const Caller& caller) {
  const std::string stem = child_of(layer_folder(caller, layer), name);
  auto source = read_source(cat(stem, ".yaml"), layer, caller);
  auto other = read_source(cat(stem, ".yml"), layer, caller);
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
