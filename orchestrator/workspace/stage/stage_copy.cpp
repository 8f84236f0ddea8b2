#include "workspace/stage/stage_copy.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/path.h"
#include "base/tree_copy.h"
#include "digest/state_names.h"
#include "host/cache_folder.h"
#include "tree/tree_writer.h"
#include "workspace/history/git_keys.h"

namespace keepup {
namespace {

// Nothing if a sandbox has the copy, or if what the last one changed there has not been recorded yet.
Fd lock_copy(ProjectHistory& history, std::int64_t tree) {
  const std::string folder = stage_folder(history.folder(), tree);
  make_folders(folder, 0700);
  Fd lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock) throw system_error(cat("cannot open ", folder));
  const std::vector<Step> unfinished = history.steps().unfinished();
  const bool is_unrecorded = std::ranges::find(unfinished, tree, &Step::tree) != unfinished.end();
  return !is_unrecorded && flock(lock.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : Fd();
}

void empty_copy(ProjectHistory& history, std::int64_t tree) {
  history.steps().remove_tree_states(tree);
  history.forget_baseline(tree);
  empty_cache(stage_folder(history.folder(), tree));
}

void for_each_idle_copy(ProjectHistory& history, const std::function<void(std::int64_t tree)>& each) {
  for (const std::string& name : list_folder(parent_of(stage_folder(history.folder(), 1)))) {
    const std::int64_t tree = parse_integer(name).value_or(workspace_tree);
    if (const Fd lock = tree == workspace_tree ? Fd() : lock_copy(history, tree)) each(tree);
  }
}

class CopyRefresh {
 public:
  CopyRefresh(ProjectHistory& history, std::int64_t tree, const HiddenFiles* hidden, const SaveProgress& progress)
      : history_(history),
        tree_(tree),
        hidden_(hidden),
        progress_(progress),
        source_(history.baseline(workspace_tree).index),
        copy_(history.baseline(tree).index),
        workspace_(history.roots(workspace_tree)) {}

  void carry_out() {
    FileChanges changes;
    TreeIndex::States touched;
    {
      TreeAccess copy(history_.roots(tree_));
      // Events can miss what a hostile sandbox did, and nothing of the last one may be left for the next.
      if (!history_.baseline(tree_).is_checked) copy_.distrust();
      touched = copy_.refresh(copy);
      changes = differences(touched);
      total_ = changes.size();
      require_room(changes);
      write_changes(copy, changes,
                    {[&](const std::string& key, const FileState& state, int file) { fill(key, state, file); },
                     [&](const std::string& key, const FileState& /*state*/) { return link_target(key); }});
    }
    history_.database().transaction(Database::Commit::buffered, [&] {
      for (auto& [key, change] : changes) {
        // With `is_racy`, the next look reads the copy, and so learns what was in fact copied.
        if (outdated_.contains(key)) change.after.keeping = Keeping::stored;
        change.after.is_racy = outdated_.contains(key);
        change.after.from_sandbox = false;
        copy_.set(key, change.after);
        touched.emplace(key, FileState());
      }
      for (const auto& entry : touched) history_.steps().save_state(tree_, entry.first, copy_.at(entry.first));
    });
    history_.baseline(tree_).is_ignored.clear();
    // Only a look at the whole copy starts to watch its new folders.
    const auto makes_a_folder = [](const auto& entry) { return entry.second.after.is_folder(); };
    if (!outdated_.empty() || std::ranges::any_of(changes, makes_a_folder)) copy_.distrust();
  }

 private:
  // The baseline also marks what only another running sandbox hides.
  bool is_hidden(const std::string& key, const FileState& state) const {
    return state.keeping == Keeping::hidden && (hidden_ == nullptr || hidden_->covers(key));
  }

  // What the copy should have at a key. A hidden path is there but empty, for its mask to be mounted on.
  FileState wanted(const std::string& key, FileState state) const {
    if (is_hidden(key, state)) {
      if (is_hidden(parent_of(key), source_.at(parent_of(key)))) return {};
      if (state.is_regular()) std::tie(state.id, state.size) = std::pair(blob_id(""), 0);
    } else if (state.keeping == Keeping::hidden) {
      state.keeping = Keeping::unread;
    }
    const bool is_lock = has_text(key, ".git") && GitKey(key, history_.rules().main_git()).is(GitFileRole::transient);
    if (is_lock || (state.has_content() && state.keeping == Keeping::unreadable) ||
        (state.exists() && !state.has_content() && !state.is_folder()))
      return {};
    state.is_racy = false;
    if (state.is_folder()) state.keeping = Keeping::stored;
    return state;
  }

  FileChanges differences(const TreeIndex::States& touched) const {
    FileChanges changes;
    for (const auto& [key, state] : source_.states()) {
      const FileState want = wanted(key, state);
      const FileState& have = copy_.at(key);
      const bool is_fine = have.mode == want.mode &&
                           (!want.has_content() ||
                            (have.id == want.id && have.keeping == want.keeping && !have.from_sandbox &&
                             !touched.contains(key) && (!want.is_regular() || have.modified_ns == want.modified_ns)));
      if (!is_fine) changes.emplace_hint(changes.end(), key, FileChange{have, want});
    }
    for (const auto& [key, have] : copy_.states()) {
      if (!source_.at(key).exists()) changes[key] = {have, {}};
    }
    return changes;
  }

  void require_room(const FileChanges& changes) const {
    std::int64_t bytes = 0;
    Strings keys;
    for (const auto& [key, change] : changes) {
      bytes += static_cast<std::int64_t>(change.after.size - change.before.size);
      keys.push_back(key);
    }
    if (bytes > 0 && bytes > history_.room_on_disk()) {
      throw Error(cat("a copy of the workspace needs ", rough_size(bytes), " more on the disk that holds ",
                      history_.folder(), "; ", largest_paths(source_, keys)),
                  "make room there, or run 'keepup clean --all'");
    }
  }

  // The times are copied too, so that a build in the copy has no more to do than one in the workspace.
  void fill(const std::string& key, const FileState& state, int file) {
    if (const Fd source = state.keeping == Keeping::hidden ? Fd() : workspace_.open_file(key)) {
      copy_content(source.get(), file);
      const FileState now = FileState::of(best_effort::file_info(source.get(), ""));
      if (now.modified_ns != state.modified_ns || now.size != state.size || now.identity != state.identity)
        outdated_.insert(key);
    } else if (state.keeping != Keeping::hidden) {
      outdated_.insert(key);
    }
    constexpr std::int64_t second = 1'000'000'000;
    const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {state.modified_ns / second, state.modified_ns % second}}};
    futimens(file, times.data());
    ++copied_;
    if (Clock::now() < next_progress_) return;
    next_progress_ = Clock::now() + std::chrono::seconds(1);
    progress_(cat("copying the workspace for a stage: ", copied_, " of ", total_, " files"));
  }

  std::string link_target(const std::string& key) {
    std::string target;
    read_content(workspace_, key, source_.at(key), [&](std::string_view piece) { target = piece; });
    return target.empty() ? "." : target;
  }

  ProjectHistory& history_;
  const std::int64_t tree_;
  const HiddenFiles* hidden_;  // null for all that any sandbox hides
  const SaveProgress& progress_;
  const TreeIndex& source_;
  TreeIndex& copy_;
  TreeAccess workspace_;
  std::set<std::string> outdated_;  // files that changed in the workspace while they were copied
  std::size_t copied_ = 0;
  std::size_t total_ = 0;
  Clock::time_point next_progress_ = Clock::now() + std::chrono::seconds(1);
};

}  // namespace

StageCopy::StageCopy(ProjectHistory& history, const SaveRules& rules, const SaveProgress& progress) {
  HiddenFiles hidden(history.workspace());
  hidden.add(rules);
  while (!lock_) lock_ = lock_copy(history, ++tree_);
  folder_ = real_path_so_far(stage_folder(history.folder(), tree_));
  // What cannot be brought up to date, such as folders nested too deep to name, can still be emptied.
  for (bool is_empty = history.baseline(tree_).index.states().empty();; is_empty = true) {
    try {
      CopyRefresh(history, tree_, &hidden, progress).carry_out();
      history.baseline(tree_).is_checked = false;
      return;
    } catch (const Error&) {
      empty_copy(history, tree_);
      if (is_empty) throw;
    }
  }
}

void check_idle_copies(ProjectHistory& history) {
  const SaveProgress silently = [](const std::string& /*line*/) {};
  for_each_idle_copy(history, [&](std::int64_t tree) {
    if (history.baseline(tree).is_checked || history.baseline(workspace_tree).index.states().empty()) return;
    try {
      CopyRefresh(history, tree, nullptr, silently).carry_out();
      history.baseline(tree).is_checked = true;
    } catch (const Error&) {
      empty_copy(history, tree);
    }
  });
}

void remove_idle_copies(ProjectHistory& history) {
  for_each_idle_copy(history, [&](std::int64_t tree) {
    empty_copy(history, tree);
    rmdir(stage_folder(history.folder(), tree).c_str());
  });
}

}  // namespace keepup
