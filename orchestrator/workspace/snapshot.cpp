#include "workspace/snapshot.h"

#include <deque>

#include "base/path.h"
#include "git/index.h"
#include "git/obeyed.h"
#include "git/roles.h"

namespace keepup {
namespace {

constexpr std::size_t most_entries = 20'000;
// Agents keep whole checkouts under folders such as .claude. What is mounted read-only changes only with an answer or
// through a hard link, so a large one is not worth searching to the end.
constexpr std::size_t most_read_only_entries = 2000;
constexpr std::size_t most_nested = 1000;

class SnapshotTaker {
 public:
  SnapshotTaker(const SandboxPlan& plan, const Caller& caller)
      : plan_(plan), caller_(caller), roots_(plan.fence.writable_roots()) {}

  Snapshot take() {
    if (!plan_.fence.is_boundary() || (roots_.empty() && !plan_.fence.holds_writes())) return {};
    for (const std::string& path : plan_.host.guarded_paths) {
      if (plan_.fence.is_staged(path)) continue;
      attempt(path, [&] { base_name(path) == ".git" ? add_dot_git(path) : add_tree(path); });
    }
    if (roots_.empty()) return std::move(snapshot_);
    Strings work_trees = roots_;
    if (!plan_.profile.stage) add_unique(work_trees, plan_.workspace.str());
    for (const std::string& root : work_trees) {
      const std::string dot_git = child_of(root, ".git");
      attempt(dot_git, [&] { add_gitlinks(root, git_folder_behind(dot_git)); });
    }
    return std::move(snapshot_);
  }

 private:
  template <class Look>
  void attempt(const std::string& path, Look look) {
    try {
      look();
    } catch (const Error& error) {
      if (!is_out_of_reach(child_of(path, "any"))) snapshot_.unchecked.emplace(path, error.what());
    }
  }

  // Level by level, through symlinks that stay within the sandbox's reach.
  void add_tree(const std::string& top) {
    std::deque<std::string> paths{top};
    std::size_t writable = 0;
    std::size_t read_only = 0;
    for (; !paths.empty(); paths.pop_front()) {
      const std::string& path = paths.front();
      const bool is_writable = plan_.fence.may_write(path);
      if (!is_writable && ++read_only > most_read_only_entries) continue;
      if (is_writable && ++writable > most_entries) throw Error(cat("it holds more than ", most_entries, " files"));
      attempt(path, [&] { add_entry(path, paths); });
    }
  }

  void add_entry(const std::string& path, std::deque<std::string>& more) {
    const auto info = file_info(path);
    if (!info || !snapshot_.files.emplace(path, info->is_folder() ? FileInfo{.mode = info->mode} : *info).second)
      return;
    if (info->is_symlink()) {
      Strings places;
      places.push_back(follow_links(path, &places));
      std::ranges::copy_if(places, std::back_inserter(more),
                           [&](const auto& place) { return plan_.fence.may_write(place); });
    }
    if (!info->is_folder()) return;
    for (const std::string& name : list_folder(path)) {
      if (!name.ends_with(".sample") || base_name(path) != "hooks") more.push_back(child_of(path, name));
    }
  }

  // Of a git folder, only what the host's git obeys.
  void add_dot_git(const std::string& dot_git) {
    const auto info = file_info(dot_git);
    if (!info) return;
    snapshot_.files[dot_git] = info->is_folder() ? FileInfo{.inode = info->inode, .born_ns = info->born_ns} : *info;
    const std::string own = git_folder_behind(dot_git);
    if (own.empty() || !plan_.fence.may_write(own)) return;
    add_git_folder(own);
    const std::string common = read_file(child_of(own, "commondir")).value_or("");
    if (!trim(common).empty()) add_git_folder(follow_links(absolute_path(trim(common), own)));
  }

  void add_git_folder(const std::string& folder) {
    if (!plan_.fence.may_write(folder)) return;
    for (const char* name : obeyed_git_files) add_tree(child_of(folder, name));
  }

  // The host's `git status` enters each gitlink, and obeys the configuration of whatever repository it finds there.
  void add_gitlinks(const std::string& work_tree, const std::string& git_folder) {
    for (const std::string& path : gitlinks(work_tree, git_folder)) {
      const std::string dot_git = child_of(path, ".git");
      if (snapshot_.nested.size() >= most_nested) throw Error(cat("it has more than ", most_nested, " submodules"));
      attempt(dot_git, [&] {
        if (!file_info(dot_git) || !snapshot_.nested.insert(dot_git).second) return;
        add_dot_git(dot_git);
        const std::string own = git_folder_behind(dot_git);
        if (own.empty()) return;
        if (!contains(plan_.host.git.pointers, dot_git)) {
          for (const std::string& obeyed : paths_git_obeys({{own, path}}, roots_, caller_)) add_tree(obeyed);
        }
        add_gitlinks(path, own);
      });
    }
  }

  const SandboxPlan& plan_;
  const Caller& caller_;
  Strings roots_;
  Snapshot snapshot_;
};

}  // namespace

Snapshot take_snapshot(const SandboxPlan& plan, const Caller& caller) { return SnapshotTaker(plan, caller).take(); }

}  // namespace keepup
