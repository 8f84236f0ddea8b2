#include "profile/host/sensitive.h"

#include "base/digest.h"
#include "base/files.h"
#include "base/path.h"
#include "profile/host/memo.h"

namespace keepup {
namespace {

constexpr std::array protected_names{".git",    ".keepup",   ".gitmodules",   ".gitconfig",
                                     ".claude", ".codex",    ".agents",       ".mcp.json",
                                     ".vscode", ".idea",     ".husky",        ".devcontainer",
                                     ".envrc",  ".bashrc",   ".bash_profile", ".profile",
                                     ".zshrc",  ".zprofile", ".zshenv",       ".pre-commit-config.yaml"};

bool holds_tracked(const GitIndex& index, const std::string& folder) {
  const auto next = index.lower_bound(cat(folder, '/'));
  return next != index.end() && is_within(next->first, folder);
}

void add_untracked(Strings& paths, const std::string& path, const GitIndex& index) {
  if (index.contains(path)) return;
  if (!holds_tracked(index, path)) return paths.push_back(path);
  for (const std::string& name : list_folder(path)) add_untracked(paths, child_of(path, name), index);
}

void expand_glob(Strings& found, const std::string& folder, const Strings& parts, std::size_t next) {
  if (next == parts.size()) return found.push_back(folder);
  if (parts[next].find_first_of("*?") == std::string::npos)
    return expand_glob(found, child_of(folder, parts[next]), parts, next + 1);
  for (const std::string& name : list_folder(folder)) {
    if (glob_match(parts[next], name)) expand_glob(found, child_of(folder, name), parts, next + 1);
  }
}

Strings dotenv_files(const std::string& workspace) {
  const auto list = [&] {
    Strings paths;
    for (const std::string& name : list_folder(workspace)) {
      if (name == ".env" || name.starts_with(".env.")) paths.push_back(child_of(workspace, name));
    }
    return paths;
  };
  // A folder's time stamp has a coarse grain, so a listing is kept only once the folder has been still for a moment.
  static FileMemo<Strings> memo;
  const bool still = file_info(workspace).value_or(FileInfo{}).changed_ns / 1'000'000 < now_ms() - 2000;
  Strings paths = still ? memo.get(workspace, {workspace}, list) : list();
  // A folder of that name is a Python environment.
  std::erase_if(paths, is_folder);
  return paths;
}

std::string hidden_marker(const std::string& path, const Site& site) {
  return cat(project_folder(site), "/hidden/", base_name(path));
}

}  // namespace

Strings protected_candidates(const std::string& root, const GitLayout& git) {
  Strings paths;
  for (const char* name : protected_names) paths.push_back(child_of(root, name));
  if (git.hooks != root && is_within(git.hooks, root)) add_unique(paths, git.hooks);
  for (const std::string& pointer : git.pointers) {
    if (is_within(pointer, root)) add_unique(paths, pointer);
  }
  return paths;
}

Strings existing_protected(const std::string& root, const GitLayout& git) {
  Strings always;
  Strings unless_tracked;
  for (const std::string& path : protected_candidates(root, git)) {
    const std::string name = base_name(path);
    if (exists(path)) (name == ".git" || name == ".keepup" ? always : unless_tracked).push_back(path);
  }
  if (unless_tracked.empty()) return always;
  const GitIndex index = tracked_files(root, git, unless_tracked);
  for (const std::string& path : unless_tracked) add_untracked(always, path, index);
  return always;
}

Strings hidden_paths(const Profile& profile, const Site& site, const GitLayout& git) {
  Strings named = dotenv_files(site.workspace);
  if (!named.empty()) {
    const GitIndex index = tracked_files(site.workspace, git, named);
    std::erase_if(named, [&](const std::string& path) {
      const auto entry = index.find(path);
      if (entry == index.end()) return false;
      // Only someone who has read the file can have put its real content in the index.
      return !exists(hidden_marker(path, site)) || git_object_of(path, site.workspace, git) == entry->second.object;
    });
  }
  for (const std::string& pattern : profile.hidden) expand_glob(named, "/", split(pattern, '/'), 0);
  Strings paths;
  for (const std::string& path : named) {
    if (const auto real = real_path(path)) add_unique(paths, *real);
  }
  return paths;
}

void remember_hidden(const Strings& hidden, const Site& site) {
  for (const std::string& path : dotenv_files(site.workspace)) {
    const std::string marker = hidden_marker(path, site);
    if (!contains(hidden, real_path(path).value_or(path))) {
      remove_tree(marker);
    } else if (!exists(marker)) {
      make_folders(parent_of(marker), 0700);
      write_file(marker, "", 0600);
    }
  }
}

std::string project_folder(const Site& site) {
  return cat(site.folders.state, "/projects/", sha256_hex(site.workspace).substr(0, 24));
}

}  // namespace keepup
