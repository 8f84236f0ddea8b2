#include "workspace/history/landing.h"

#include "base/path.h"
#include "base/scope_exit.h"
#include "tree/tree_writer.h"
#include "workspace/history/git_keys.h"
#include "workspace/history/listing.h"
#include "workspace/history/merge.h"
#include "workspace/history/update.h"

namespace keepup {
namespace {

const char* conflict_reason(const FileState& now, const FileChange& change) {
  if (!now.exists()) return "it has been deleted since";
  if (!change.before.exists()) return "something else has been put there since";
  if (!change.after.exists()) return "it is to be deleted, and has been changed since";
  return "it has been changed since, and the two changes cannot be merged";
}

}  // namespace

Landing::Landing(ProjectHistory& history, Options options)
    : history_(history),
      force_(options.force),
      removes_large_files_(options.removes_large_files),
      main_git_(history.rules().main_git()),
      hidden_(history.workspace()),
      tree_(history.roots(workspace_tree)) {
  hidden_.add(history.rules());
}

// A file that is read here is only hashed. `save_present` stores it, if it is going to be replaced.
FileState Landing::observe(const std::string& key, const FileChange& hints) {
  FileState now = tree_->state_of(key);
  if (!now.has_content()) return now;
  bool may_match = false;
  for (const FileState* hint : {&hints.before, &hints.after}) {
    if (hint->has_content() && !hint->is_racy && (now.same_stamp(*hint) || now.id == hint->id)) {
      std::tie(now.id, now.keeping) = std::tie(hint->id, hint->keeping);
      return now;
    }
    may_match |= hint->size == now.size;
  }
  if (now.is_regular() && is_beneath(key, main_git_) && is_bulk_git_object(GitKey(key, main_git_).name))
    return as_lent(now);
  const auto largest = static_cast<std::uint64_t>(history_.rules().limits.max_file);
  if (!hidden_.covers(key) && (may_match || largest == 0 || now.size <= largest)) return read_content(*tree_, key, now);
  now.keeping = hidden_.covers(key) ? Keeping::hidden : Keeping::too_large;
  return now;
}

FileChange& Landing::planned(const std::string& key, const FileChange& hints) {
  if (const auto found = plan_.find(key); found != plan_.end()) return found->second;
  const FileState now = observe(key, hints);
  return plan_[key] = {now, now, false, hints.is_protected};
}

void Landing::add(const FileChanges& changes) {
  for (const auto& [key, change] : changes) {
    if (change.after.is_folder()) known_folders_[key] = change.after;
    if (tree_->path_of(key).empty()) {
      not_restorable_.insert(key);
    } else {
      add_one(key, change, changes);
    }
  }
}

void Landing::put(const std::string& key, const FileState& state) { planned(key, {.after = state}).after = state; }

void Landing::put_text(const std::string& key, std::string_view content, mode_t mode) {
  const FileState present = planned(key).before;
  const FileState like = present.is_regular() ? present : tree_->state_of(GitKey(key, main_git_).folder);
  put(key, {.id = history_.contents().stored.add(content),
            .mode = present.is_regular() ? present.mode : S_IFREG | mode,
            .owner = like.owner,
            .group = like.group,
            .size = content.size()});
}

bool Landing::changes(const std::string& key) const {
  const auto found = plan_.find(key);
  return found != plan_.end() && !found->second.before.same_state(found->second.after);
}

RefReader Landing::planned_refs() {
  return {history_, *tree_,
          [this](const std::string& key) { return plan_.contains(key) ? plan_.at(key).after : tree_->state_of(key); }};
}

std::vector<wire::RefChange> Landing::ref_changes() {
  Step step;
  find_ref_changes(step, plan_, history_, *tree_);
  return std::move(step.refs);
}

void Landing::add_one(const std::string& key, const FileChange& change, const FileChanges& all) {
  const FileState& from = change.before;
  const FileState& to = change.after;
  const GitKey git(key, main_git_);
  const auto whole = git.is_inside() ? all.find(git.folder) : all.end();
  const bool repository_goes = whole != all.end() && !whole->second.after.is_folder();
  // A later commit may need an object too, so one is removed only with its whole repository.
  if (git.is(GitFileRole::object) && !to.exists() && !repository_goes) return;

  FileState& now = planned(key, change).after;
  if (now.same_state(to)) return;
  // Another lock of that name is some running git's.
  if (git.is(GitFileRole::transient) && now.identity != from.identity) return;
  const bool would_lose = !to.exists() && !is_restorable({.after = from, .is_outside = change.is_outside});
  if (!history_.contents().can_read(to) || (would_lose && !removes_large_files_)) {
    not_restorable_.insert(key);
    return;
  }
  if (now.is_folder() && to.is_folder()) {
    // While a landing fills a folder, its owner has every permission; one that was cut short leaves it so.
    if ((now.mode | S_IRWXU) == ((from.is_folder() ? from.mode : to.mode) | S_IRWXU) || force_) now.mode = to.mode;
    return;
  }
  // One that was cut short can also have removed a file and not yet made the folder in its place, or the reverse.
  const bool is_half_done = !now.exists() && from.is_folder() != to.is_folder();
  if (now.same_state(from) || (now.is_folder() && from.is_folder()) || is_half_done) {
    now = to;
  } else {
    reconcile(key, change, repository_goes);
  }
}

// For a path that has changed again since.
void Landing::reconcile(const std::string& key, const FileChange& change, bool repository_goes) {
  const GitKey git(key, main_git_);
  const FileState& to = change.after;
  FileState& now = plan_.at(key).after;
  if (now.keeping == Keeping::hidden) {
    conflicts_[key] = "it is hidden, so the history cannot save it first";
  } else if (git.is(GitFileRole::object) || git.is(GitFileRole::record)) {
    // Nobody's work is in these, and a reflog that has grown since is still true.
    if (!now.exists() || repository_goes) now = to;
  } else if (const auto both =
                 git.is(GitFileRole::state) ? std::nullopt : merged(key, change, git.is(GitFileRole::index))) {
    now = *both;
  } else if (force_ || (!now.exists() && change.before.is_folder())) {
    now = to;
  } else {
    conflicts_[key] = conflict_reason(now, change);
  }
}

std::optional<FileState> Landing::merged(const std::string& key, const FileChange& change, bool is_index) {
  const FileState& from = change.before;
  const FileState& to = change.after;
  const FileState now = plan_.at(key).after;
  Contents& contents = history_.contents();
  if (is_index && now.is_regular() && from.is_regular() && !to.exists() && contents.can_read(from)) {
    save_present(key);
    return same_git_entries(contents.read(from), contents.read(now)) ? std::optional(to) : std::nullopt;
  }
  if (!now.is_regular() || !from.is_regular() || !to.is_regular()) return std::nullopt;
  if (now.mode != from.mode && to.mode != from.mode && now.mode != to.mode) return std::nullopt;
  FileState both = now.same_content(from) ? to : now;
  both.mode = now.mode == from.mode ? to.mode : now.mode;
  if (now.same_content(from) || now.same_content(to) || from.same_content(to)) return both;

  if (!now.is_hashed() || !from.is_hashed() || !contents.can_read(from)) return std::nullopt;
  save_present(key);
  const MergeSides sides{contents.read(from), contents.read(now), contents.read(to)};
  const auto content =
      is_index ? merge_git_index(sides, child_of(history_.folder(), "merged-index")) : merge_text(sides);
  if (!content) return std::nullopt;
  return FileState{.id = contents.stored.add(*content),
                   .mode = both.mode & ~std::uint32_t{S_ISUID | S_ISGID},
                   .owner = now.owner,
                   .group = now.group,
                   .size = content->size()};
}

void Landing::save_present(const std::string& key) {
  FileChange& change = plan_.at(key);
  FileState& present = change.before;
  Contents& contents = history_.contents();
  if (!present.has_content() || (present.is_hashed() && contents.stored.holds(present.id))) return;
  if (present.keeping == Keeping::lent)
    return contents.kept.keep(*tree_, key, present, KeptFiles::Way::link_or_copy,
                              [&] { return history_.room_on_disk(); });
  const bool fits = static_cast<std::int64_t>(present.size) <= history_.room_on_disk();
  const FileState saved = fits ? contents.stored.add(*tree_, key, present) : present;
  if (fits && saved.exists() && saved.is_hashed()) {
    // Reading a file that its owner may not read changes its change time, and nothing else.
    if (saved.modified_ns != present.modified_ns || (present.is_hashed() && saved.id != present.id))
      throw Error(cat(shown_path(key), " was changed just now by something else"), "nothing was changed; try again");
    if (change.after.same_content(present))
      std::tie(change.after.id, change.after.keeping) = std::tie(saved.id, saved.keeping);
    present = saved;
  } else if (force_) {
    present.keeping = Keeping::no_room;
  } else {
    throw Error(cat("cannot save ", shown_path(key),
                    " before it is replaced: ", fits ? "it cannot be read" : "the disk is too full"),
                "nothing was changed; make room, or pass --force to go on without saving it");
  }
}

void Landing::add_parents(const std::string& key) {
  if (tree_->roots().contains(key)) return;
  const std::string parent = parent_of(key);
  FileState& folder = planned(parent).after;
  if (folder.is_folder()) return;
  if (folder.exists() && (!force_ || folder.keeping == Keeping::hidden)) {
    conflicts_.emplace(parent, "it is no longer a folder");
    return;
  }
  const FileState& child = plan_.at(key).after;
  const FileState& present = plan_.at(parent).before;
  const auto known = known_folders_.find(parent);
  folder = present.is_folder() ? present
           : known != known_folders_.end()
               ? known->second
               : FileState{.mode = S_IFDIR | 0755, .owner = child.owner, .group = child.group};
  folder.keeping = Keeping::stored;
  add_parents(parent);
}

// A folder goes only if nothing is left in it, such as a file that the user has made there since.
void Landing::check_emptied(const std::string& key) {
  FileChange& change = plan_.at(key);
  const Fd folder = tree_->open_folder(key);
  const auto stays = [&](const std::string& name) {
    const auto child = plan_.find(child_of(key, name));
    return child == plan_.end() || child->second.after.exists();
  };
  if (folder && std::ranges::none_of(list_folder(proc_path(folder.get())), stays)) return;
  if (change.after.exists()) conflicts_.emplace(key, "it has become a folder, with files in it that would be lost");
  change.after = change.before;
}

const FileChanges& Landing::finish_plan() {
  const auto is_no_change = [](const auto& entry) { return entry.second.before.same_state(entry.second.after); };
  Strings written;
  for (const auto& entry : plan_) {
    if (entry.second.after.exists() && !is_no_change(entry)) written.push_back(entry.first);
  }
  for (const std::string& key : written) add_parents(key);
  for (const auto& [key, change] : backwards(plan_)) {
    if (change.before.is_folder() && !change.after.is_folder()) check_emptied(key);
  }
  std::erase_if(plan_, is_no_change);
  return plan_;
}

std::vector<wire::Conflict> Landing::conflicts() const {
  std::vector<wire::Conflict> list;
  list.reserve(conflicts_.size());
  for (const auto& [key, reason] : conflicts_) list.push_back({shown_path(key), reason});
  return list;
}

void Landing::carry_out(Step& step) {
  Contents& contents = history_.contents();
  const ScopeExit release([&] { history_.release(step.number); });
  history_.database().transaction(Database::Commit::on_disk, [&] {
    for (const auto& entry : plan_) save_present(entry.first);
    find_ref_changes(step, plan_, history_, *tree_);
    step.listed_changes = static_cast<std::int64_t>(list_changes(plan_, main_git_).size());
    step.ended_us = now_us();
    step.is_interrupted = true;
    history_.begin_step(step);
    history_.steps().add_changes(step, plan_);
  });
  const auto linkable = [&](const FileState& state) {
    const std::string path = contents.kept.path_of(state.id);
    const auto kept = state.keeping == Keeping::lent ? best_effort::file_info(path) : std::nullopt;
    return kept && kept->mode == state.mode && kept->owner == state.owner ? path : "";
  };
  try {
    FileChanges writes = plan_;
    write_changes(
        *tree_, writes,
        {[&](const std::string& /*key*/, const FileState& state, int file) { contents.write_to(state, file); },
         [&](const std::string& /*key*/, const FileState& state) { return contents.read(state); }, linkable});
  } catch (const Error& error) {
    const std::string again =
        step.kind == StepKind::command ? cat("'keepup apply ", step.run, "'") : "the same command again";
    throw Error(cat("stopped part of the way: ", error.what()),
                cat("nothing is lost; run ", again, " to finish, or 'keepup undo ", step.id, "' to go back"));
  }
  tree_.reset();
  step.is_interrupted = false;
  step.owner.clear();
  try {
    update_baseline(history_, workspace_tree, {.recorded = &plan_});
  } catch (const Error&) {
    // The next update then lists the same changes again, as made outside.
  }
}

}  // namespace keepup
