#include "host/facts.h"

#include <unistd.h>

#include "base/path.h"
#include "digest/state_names.h"
#include "git/alternates.h"
#include "git/index.h"
#include "host/sensitive.h"
#include "profile/recipe.h"

namespace keepup {
namespace {

// The real paths that no mount may expose, each with a description for the error.
using OwnPlaces = std::vector<std::pair<std::string, const char*>>;

OwnPlaces own_places(const Caller& caller, const std::string& engine_socket) {
  OwnPlaces places{{best_effort::real_path_so_far(caller.folders.home), "the home folder"},
                   {best_effort::real_path_so_far(caller.folders.state), "keepup's state"},
                   {best_effort::real_path_so_far(caller.folders.config), "keepup's configuration"}};
  if (const auto system = best_effort::real_path(caller.folders.system))
    places.emplace_back(*system, "keepup's configuration");
  for (const std::string& socket :
       {engine_socket, std::string("/run/docker.sock"), std::string("/run/containerd/containerd.sock")}) {
    if (const auto real = best_effort::real_path(socket)) places.emplace_back(*real, "the engine's socket");
  }
  return places;
}

std::string objection(const std::string& path, const OwnPlaces& places) {
  if (path == "/") return "it is the whole filesystem";
  for (const char* kernel : {"/proc", "/sys", "/dev"}) {
    if (is_within(path, kernel) && !path.starts_with("/dev/shm/")) return cat("it is part of ", kernel);
  }
  for (const auto& [place, what] : places) {
    if (is_within(place, path)) return cat(path == place ? "it is " : "it holds ", what, " (", place, ")");
    if (std::string_view(what).starts_with("keepup") && is_within(path, place)) return cat("it is part of ", what);
  }
  return {};
}

Identity identity_for(const FileInfo& workspace) {
  if (geteuid() == 0) return {workspace.owner, workspace.group};
  std::vector<gid_t> groups(static_cast<std::size_t>(std::max(getgroups(0, nullptr), 0)));
  groups.resize(static_cast<std::size_t>(std::max(getgroups(static_cast<int>(groups.size()), groups.data()), 0)));
  return {geteuid(), getegid(), groups};
}

// False for a home folder such as / or /usr/games, which the sandbox needs as it is, and for one that an engine cannot
// name.
bool can_be_private(const std::string& home) {
  constexpr std::array taken{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/proc", "/sys", "/dev", sandbox_home};
  return !contains(std::array{"/", "/tmp", "/home"}, home) && !contains(taken, home) && !is_beneath_any(home, taken) &&
         printable(home) == home && home.find_first_of(",:") == std::string::npos;
}

Strings read_mount_table() {
  Strings points;
  const auto table = read_file("/proc/self/mounts", 16 * default_read_limit);
  if (!table) throw Error("cannot tell what is mounted on this machine", "mount /proc");
  for (const std::string& line : split(*table, '\n')) {
    const std::size_t start = line.find(' ') + 1;
    std::string point = line.substr(start, line.find(' ', start) - start);
    for (const auto& [escape, letter] : {std::pair{"\\040", " "}, {"\\011", "\t"}, {"\\012", "\n"}, {"\\134", "\\"}}) {
      point = replace_all(std::move(point), escape, letter);
    }
    points.push_back(std::move(point));
  }
  return points;
}

class Inspector {
 public:
  Inspector(const Profile& profile, const Caller& caller, const std::string& engine_socket)
      : profile_(profile),
        caller_(caller),
        places_(own_places(caller, engine_socket)),
        fenced_(profile.sandbox_mode != SandboxMode::full_access) {}

  HostFacts inspect(const std::string& stage_folder) {
    check_workspace();
    facts_.user = identity_for(note(caller_.workspace));
    facts_.writable = resolve_mounts("additional_directories", profile_.writable);
    facts_.readable = resolve_mounts("readable_directories", profile_.readable);
    facts_.cwd = profile_.cwd.empty() ? caller_.folder : real_path(profile_.cwd).value_or("");
    if (!is_folder(facts_.cwd)) {
      throw Error(cat(profile_.setting("cwd").place, ": the folder ", profile_.cwd, " does not exist"),
                  "name a folder to start in");
    }
    find_git();
    find_roots();
    if (fenced_) find_protected();
    if (!fenced_) find_top_folders();
    if (fenced_ || !profile_.hidden.empty()) find_hidden();
    if (fenced_) follow_earlier_links();
    if (fenced_) find_own_folders();
    find_host_tools();
    for (Strings* paths : {&facts_.hidden_paths, &facts_.protected_paths}) {
      drop_repeats(*paths);
      for (const std::string& path : *paths) note_with_parents(path);
    }
    find_submounts();
    facts_.cache_folder = cache_folder_of(caller_.folders, caller_.workspace);

    if (profile_.stage) find_stage(stage_folder);
    if (profile_.agent) find_agent_folder();
    check_private_directories();
    facts_.kept_folder = child_of(setups_folder(caller_.folders, caller_.workspace), "unset");
    facts_.guest_program = child_of(programs_folder(), "keepup-guest");
    note(facts_.guest_program);
    facts_.cpus = static_cast<unsigned>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
    return std::move(facts_);
  }

 private:
  const FileInfo& note(const std::string& path) {
    const auto [entry, added] = facts_.files.try_emplace(path);
    if (!added) return entry->second;
    auto info = best_effort::file_info(path);
    if (!info && !is_out_of_reach(path)) info = file_info(path);
    entry->second = info.value_or(FileInfo{});
    return entry->second;
  }

  void note_with_parents(const std::string& path) {
    for (std::string part = path; part != "/"; part = parent_of(part)) note(part);
  }

  void check_workspace() const {
    if (const std::string why = fenced_ ? objection(caller_.workspace, places_) : ""; !why.empty()) {
      throw Error(cat("cannot use ", caller_.workspace, " as the workspace: ", why),
                  "change to a project's folder, or name one with --cd");
    }
  }

  Strings resolve_mounts(std::string_view key, const Strings& paths) {
    Strings resolved;
    for (const std::string& path : paths) {
      const auto failure = [&] { return cat(profile_.setting(key, path).place, ": cannot mount ", path); };
      const auto real = best_effort::real_path(path);
      if (!real) throw system_error(failure(), "create the folder first, or correct the path");
      std::string why = fenced_ ? objection(*real, places_) : "";
      if (*real != path && passes_writable_link(path, profile_.writable, caller_))
        why = cat("a symlink that a sandbox could have made leads it to ", *real);
      if (!note(*real).is_folder() && !note(*real).is_regular()) why = "it is neither a folder nor a regular file";
      if (!why.empty()) throw Error(cat(failure(), ": ", why), "name the narrower, real folder that the command needs");
      note_with_parents(*real);
      resolved.push_back(*real);
    }
    drop_repeats(resolved);
    return resolved;
  }

  // A mount follows symlinks, so one that a sandbox has left could put the folder anywhere.
  void check_private_directories() {
    for (const std::string& path : profile_.private_directories) {
      const auto holds_it = [&](const std::string& hidden) { return is_within(path, hidden); };
      const auto info = file_info(path);
      const char* why = follow_links(path) != path                           ? "it is reached through a symlink"
                        : info && !info->is_folder()                         ? "it is not a folder"
                        : std::ranges::any_of(facts_.hidden_paths, holds_it) ? "it is hidden"
                                                                             : nullptr;
      if (why != nullptr)
        throw Error(cat(profile_.setting("private_directories", path).place, ": ", path, " cannot be private: ", why),
                    "remove what is there, or name another folder");
      note_with_parents(parent_of(path));
    }
  }

  void find_git() {
    facts_.git = git_layout(caller_.workspace);
    const std::string why = facts_.git.common.empty() ? "" : objection(facts_.git.common, places_);
    if (!why.empty()) facts_.git = {.problem = cat(facts_.git.common, " is not mounted: ", why)};
    if (facts_.git.common.empty()) return;
    for (const char* part : {"", "/objects", "/objects/info", "/objects/pack"}) note(cat(facts_.git.common, part));
    if (!fenced_) return;
    facts_.git_extras = alternate_objects(facts_.git, caller_, facts_.warnings);
    // `git worktree prune` forgets each worktree whose `.git` file it cannot see.
    for (const auto& [folder, work_tree] : facts_.git.work_trees) {
      const std::string pointer = child_of(work_tree, ".git");
      if (is_linked_git_folder(folder) && !is_within(pointer, caller_.workspace) && note(pointer).is_regular() &&
          git_folder_behind(pointer) == folder)
        facts_.git_extras.push_back(pointer);
    }
    std::erase_if(facts_.git_extras, [&](const std::string& path) { return !objection(path, places_).empty(); });
    for (const std::string& path : facts_.git_extras) note(path);
  }

  void find_roots() {
    roots_ = facts_.writable;
    add_unique(roots_, caller_.workspace);
    for (const std::string& root : roots_) {
      const auto overlaps = [&](const std::string& open) { return is_within(open, root) || is_within(root, open); };
      if (profile_.sandbox_mode != SandboxMode::read_only || std::ranges::any_of(facts_.writable, overlaps))
        open_roots_.push_back(root);
    }
  }

  void protect(const std::string& path) {
    const auto real = is_out_of_reach(path) ? std::nullopt : real_path(path);
    if (real && !contains(roots_, *real)) facts_.protected_paths.push_back(*real);
  }

  void note_link(bool hidden, const std::string& named, const std::string& real) {
    if (named == real) return;
    Strings links;
    follow_links(named, &links);
    if (std::ranges::any_of(links, [&](const std::string& link) { return is_beneath_any(link, roots_); }))
      facts_.links.push_back({hidden, named, real});
  }

  void find_protected() {
    Strings& guarded = facts_.guarded_paths;
    for (const std::string& root : roots_) {
      const GitLayout git = root == caller_.workspace ? facts_.git : git_layout(root);
      const Strings candidates = protected_candidates(root, git, open_roots_, caller_);
      std::ranges::copy(candidates, std::back_inserter(guarded));
      if (!contains(open_roots_, root)) continue;
      for (const std::string& path : existing_protected(root, git, candidates, caller_)) protect(path);
    }
    for (const std::string& named : profile_.restricted) {
      if (is_out_of_reach(named)) continue;
      const std::string path = real_path_so_far(named);
      if (!is_beneath_any(path, roots_)) continue;
      protect(path);
      if (exists(path)) {
        note_link(false, named, path);
      } else {
        guarded.push_back(path);
      }
    }
    Strings obeyed = profile_.own_files;
    // A sandbox that could add an authority of its own could have a secret sent to any server.
    for (const char* name : trusted_roots_variables) obeyed.push_back(variable(caller_.environment, name));
    std::erase(obeyed, "");
    for (const std::string& named : open_roots_.empty() ? Strings{} : obeyed) {
      Strings places;
      places.push_back(follow_links(named, &places));
      std::erase_if(places, [&](const std::string& place) { return !is_beneath_any(place, open_roots_); });
      std::ranges::copy(places, std::back_inserter(guarded));
      if (!places.empty()) protect(named);
    }
    // With a HEAD file there, git would take the workspace itself for a bare repository once .git is out of the way,
    // and obey settings that a sandbox wrote.
    guarded.push_back(child_of(caller_.workspace, "HEAD"));
    // A `.git` in one of these folders would make it the next run's workspace, free of the project's policy.
    for (std::string folder = caller_.folder; is_beneath(folder, caller_.workspace); folder = parent_of(folder))
      guarded.push_back(child_of(folder, ".git"));
    drop_repeats(guarded);
    for (const char* program : {"keepup", "keepupd", "keepup-guest"}) protect(child_of(programs_folder(), program));
  }

  void find_hidden() {
    std::set<std::string> matched;
    Strings in_workspace;
    facts_.dotenv_files = dotenv_files(profile_, caller_.workspace);
    for (const auto& [named, real, pattern, is_tracked_dotenv] :
         hidden_paths(profile_, caller_, facts_.git, facts_.dotenv_files)) {
      facts_.hidden_paths.push_back(real);
      note_link(true, named, real);
      matched.insert(pattern);
      if (is_tracked_dotenv) {
        facts_.warnings.push_back(
            cat(relative_to(named, caller_.workspace),
                " stays hidden though git's index has it, so 'git commit -a' would commit it empty; "
                "outside the sandbox, 'git add' it to show it, or 'git rm --cached' it"));
      }
      if (!pattern.empty() && is_beneath(real, caller_.workspace)) in_workspace.push_back(real);
    }
    std::ranges::copy_if(profile_.hidden, std::back_inserter(facts_.idle_patterns), [&](const std::string& pattern) {
      return !matched.contains(pattern) && !has_text(pattern, "**");
    });
    try {
      const GitIndex tracked = tracked_files(caller_.workspace, facts_.git, in_workspace);
      if (tracked.empty()) return;
      facts_.warnings.push_back(cat("the hidden file ", relative_to(tracked.begin()->first, caller_.workspace),
                                    tracked.size() > 1 ? cat(" (and ", tracked.size() - 1, " more)") : "",
                                    " is tracked by git: 'git show' still reads it, and 'git commit -a' would commit "
                                    "it empty or deleted"));
    } catch (const Error& error) {
      facts_.warnings.push_back(cat("hidden files may be readable through git, since ", error.what()));
    }
  }

  void follow_earlier_links() {
    for (const FencedLink& link : broken_links(caller_)) {
      if (link.hidden) facts_.hidden_paths.push_back(link.real);
      if (!link.hidden) protect(link.real);
      add_unique(facts_.warnings,
                 cat(link.real, " stays ", link.hidden ? "hidden" : "read-only", ": ", link.named,
                     " stopped leading to it while a sandbox ran; to accept that, remove ", link.note));
    }
    Strings mounted = roots_;
    std::ranges::copy(facts_.readable, std::back_inserter(mounted));
    std::ranges::move(other_names(facts_.hidden_paths, mounted, facts_.warnings),
                      std::back_inserter(facts_.hidden_paths));
    Strings guarded = facts_.protected_paths;
    std::erase_if(guarded, [&](const std::string& path) { return !is_beneath_any(path, open_roots_); });
    std::ranges::move(other_names(guarded, open_roots_, facts_.warnings), std::back_inserter(facts_.protected_paths));
  }

  void find_own_folders() {
    for (const std::string* folder : {&caller_.folders.state, &caller_.folders.config, &caller_.folders.system})
      facts_.own_folders.push_back(best_effort::real_path_so_far(*folder));
  }

  // A run that cannot change the workspace must not leave a hook for one that can.
  void find_agent_folder() {
    std::string name = profile_.agent->name;
    if (profile_.sandbox_mode == SandboxMode::read_only) name += "@read-only";
    if (profile_.stage) name += cat("@stage-", base_name(facts_.stage_folder));
    facts_.agent_folder = child_of(agents_folder(caller_.folders, caller_.workspace), name);
  }

  void find_stage(const std::string& taken) {
    facts_.stage_folder = taken.empty() ? stage_folder(history_folder(caller_.folders, caller_.workspace), 1) : taken;
    note(staged_tree(facts_.stage_folder));
    note(staged_git(facts_.stage_folder));
  }

  void find_top_folders() {
    for (const std::string& name : list_folder("/")) {
      const std::string path = child_of("/", name);
      if (note(path).is_folder() && name != "proc" && name != "sys" && name != "dev")
        facts_.whole_filesystem.push_back(path);
    }
  }

  void find_host_tools() {
    const bool is_host_image = profile_.uses_host_image();
    // Another image may keep its own tools at the host's home path, as in /root.
    const std::string& home = places_.front().first;
    facts_.private_home = is_host_image && can_be_private(home) ? home : sandbox_home;
    ToolchainRequest request{is_host_image,       fenced_,           facts_.private_home, roots_, facts_.hidden_paths,
                             {caller_.workspace}, profile_.ssh_agent};
    for (const auto& place : places_) request.off_limits.push_back(place.first);
    facts_.toolchain = find_toolchain(caller_, request);
    for (const std::string& path : facts_.toolchain.mounts) note(path);
    for (const std::string& path : facts_.toolchain.masked) note(path);
  }

  void find_submounts() {
    Strings roots = facts_.readable;
    roots.push_back(caller_.workspace);
    roots.push_back(facts_.git.common);
    std::ranges::copy(facts_.toolchain.mounts, std::back_inserter(roots));
    for (std::string& point : read_mount_table()) {
      if (is_beneath_any(point, roots) && (note(point).is_folder() || note(point).is_regular())) {
        add_unique(facts_.mount_table, std::move(point));
      }
    }
  }

  const Profile& profile_;
  const Caller& caller_;
  OwnPlaces places_;
  bool fenced_;
  Strings roots_;       // the workspace and the writable folders
  Strings open_roots_;  // those in which something can be written without asking
  HostFacts facts_;
};

}  // namespace

HostFacts inspect_host(const Profile& profile, const Caller& caller, const std::string& engine_socket,
                       const std::string& stage_folder) {
  return Inspector(profile, caller, engine_socket).inspect(stage_folder);
}

std::string mount_objection(const std::string& path, const Caller& caller, const std::string& engine_socket) {
  return objection(path, own_places(caller, engine_socket));
}

std::string cache_folder_of(const Folders& folders, const std::string& workspace) {
  return child_of(project_folder(folders, repository_of(workspace)), "cache");
}

std::string mount_objection(const std::string& path, const Caller& caller) {
  const auto real = best_effort::real_path(path);
  return real ? objection(*real, own_places(caller, "")) : "it does not exist";
}

}  // namespace keepup
