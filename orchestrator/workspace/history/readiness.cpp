#include "workspace/history/readiness.h"

#include "digest/state_names.h"
#include "git/index.h"
#include "git/index_watch.h"
#include "host/sensitive.h"
#include "workspace/history/closing.h"
#include "workspace/history/expiry.h"
#include "workspace/history/lending.h"

namespace keepup {

void require_recordable(const SandboxPlan& plan, const Caller& caller) {
  if (const std::string why = plan.fence.is_boundary() ? "" : mount_objection(plan.workspace, caller); !why.empty())
    throw Error(cat(plan.workspace, " is no project's folder: ", why), "change to one, or set 'history: false'");
}

SaveRules save_rules_for(const SandboxPlan& plan, const HistoryLimits& limits) {
  const GitLayout& git = plan.host.git;
  SaveRules rules{.limits = limits};
  if (!git.common.empty()) {
    rules.git_folder = key_for(git.common, plan.workspace);
    rules.own_git_folder = key_for(git.own, plan.workspace);
  }
  const std::string main_git = path_for(rules.main_git(), plan.workspace);
  rules.can_write_packs = plan.fence.may_write(child_of(main_git, "objects/pack/any"));
  for (const std::string& path : plan.host.hidden_paths) {
    if (is_beneath(path, plan.workspace) || is_beneath(path, main_git))
      rules.hidden.push_back(key_for(path, plan.workspace));
  }
  std::ranges::copy_if(plan.profile.hidden, std::back_inserter(rules.hidden_patterns), [&](const std::string& pattern) {
    const std::string fixed = fixed_part(pattern);
    return is_within(fixed, plan.workspace) || (fixed != pattern && is_within(plan.workspace, fixed));
  });
  return rules;
}

bool can_write_workspace(const SandboxPlan& plan) {
  const auto opens_a_part = [&](const Mount& mount) {
    const std::string& path = mount.guest_path.str();
    return mount.is_writable() && (is_within(path, plan.workspace) || is_within(path, plan.host.git.common));
  };
  return plan.fence.may_write(plan.workspace) || std::ranges::any_of(plan.fence.mounts(), opens_a_part);
}

Strings save_workspace(ProjectHistory& history, const UpdateOptions& options) {
  recover_steps(history);
  expire_steps(history, options.launch_rules != nullptr ? options.launch_rules->limits : history.rules().limits);
  return update_baseline(history, workspace_tree, options);
}

std::string find_shortfall(ProjectHistory& history, const SandboxPlan& plan) {
  const Baseline& baseline = history.baseline(workspace_tree);
  Strings unsaved;
  std::ranges::copy_if(baseline.withheld, std::back_inserter(unsaved),
                       [&](const std::string& key) { return baseline.index.at(key).keeping == Keeping::no_room; });
  const auto cause = [&] {
    return history.room() < history.room_on_disk()
               ? cat("the history would be larger than max_size (", format_size(history.rules().limits.max_size), ")")
               : cat("the disk that holds ", history.folder(), " is too full");
  };
  if (!unsaved.empty())
    return cat(cause(), ", so ", counted(std::ssize(unsaved), "file"), " cannot be restored; ",
               largest_paths(baseline.index, unsaved));
  try {
    const std::string git = history.rules().main_git();
    // Under full-access the history itself can be written, so a copy would be no safer than a link.
    const auto way = plan.fence.is_boundary() ? KeptFiles::Way::copy : KeptFiles::Way::link_or_copy;
    if (plan.fence.may_write(path_for(git, plan.workspace))) keep_lent_files(history, git, way);
    for (const Mount& mount : plan.fence.mounts()) {
      const std::string key = key_for(mount.host_path, plan.workspace);
      const bool packs_are_apart =
          key == child_of(git, "objects") && !plan.fence.may_write(child_of(mount.host_path, "pack/any"));
      if (mount.is_writable() && is_beneath(key, git) && !packs_are_apart) keep_lent_files(history, key, way);
    }
    return {};
  } catch (const Error& error) {
    return cat(cause(), ": ", error.what());
  }
}

Strings take_notes_on_large_files(ProjectHistory& history) {
  Baseline& baseline = history.baseline(workspace_tree);
  Strings paths;
  for (const std::string& key : std::exchange(baseline.newly_unkept, {})) {
    const FileState& state = baseline.index.at(key);
    if (state.is_kept()) continue;
    const auto size = state.is_folder() ? baseline.index.size_beneath(key) : static_cast<std::int64_t>(state.size);
    paths.push_back(cat(shown_path(key), state.is_folder() ? "/ (" : " (", rough_size(size), ")"));
  }
  if (paths.empty()) return {};
  return {cat("not kept for undo, as larger than max_file (", format_size(history.rules().limits.max_file),
              "): ", some_of(paths))};
}

Strings notes_on_dotenv_files(const Strings& paths, const SandboxPlan& plan, const Caller& caller) {
  Strings readable;
  std::ranges::copy_if(paths, std::back_inserter(readable), [&](const std::string& path) {
    return parent_of(path) != plan.workspace.str() && is_beneath(path, plan.workspace) && !is_dotenv_template(path) &&
           !has_text(path, "/node_modules/") && !plan.fence.is_hidden(path) &&
           !path_matches_any(plan.profile.shown, path) &&
           best_effort::file_info(path).value_or(FileInfo{}).is_regular();
  });
  if (readable.empty()) return {};
  constexpr std::size_t largest_note = std::size_t{1} << 20U;
  const std::string note = child_of(project_folder(caller), "dotenv-files-named");
  std::string named = best_effort::read_file(note, largest_note);
  const Strings earlier = split(named, '\0');
  std::erase_if(readable, [&](const std::string& path) { return contains(earlier, path); });
  if (readable.empty()) return {};
  const GitIndex tracked = tracked_files(plan.workspace, plan.host.git, readable);
  Strings shown;
  bool are_all_plain = true;
  for (const std::string& path : readable) {
    if (named.size() < largest_note / 2) named += cat(path, '\0');
    if (tracked.contains(path)) continue;
    shown.push_back(relative_to(path, plan.workspace));
    are_all_plain &= base_name(path) == ".env";
  }
  make_folders(parent_of(note), 0700);
  replace_file(note, named);
  if (shown.empty()) return {};
  return {cat("untracked, and readable inside: ", some_of(shown), "; to hide such files, pass --hide '",
              are_all_plain ? "**/.env" : "**/.env*", "', or add that to a profile's hide")};
}

}  // namespace keepup
