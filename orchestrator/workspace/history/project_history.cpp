#include "workspace/history/project_history.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/path.h"
#include "digest/state_names.h"
#include "git/index_watch.h"

namespace keepup {

Baseline::Baseline(TreeIndex::States states) : index(std::move(states)) {
  for (const auto& [key, state] : index.states()) {
    if (state.keeping == Keeping::hidden || state.keeping == Keeping::no_room) withheld.insert(key);
    if (is_dotenv_name(std::string_view(key).substr(key.rfind('/') + 1))) new_dotenvs.push_back(key);
  }
}

struct ProjectHistory::Files {
  explicit Files(ProjectHistory& history)
      : database(history.folder_, Database::Missing::create, StepTable::schema),
        contents(database, history.folder_, [&history] { return history.live_packs(); }) {}

  Database database;
  StepTable steps{database};
  Contents contents;
  std::int64_t version = -1;  // changes when another daemon has written the database
};

ProjectHistory::Turn::Turn(ProjectHistory& history) : among_threads_(history.mutex_) {
  if (history.keeps_content()) {
    const std::string path = child_of(history.folder_, "turn");
    make_folders(history.folder_, 0700);
    among_daemons_ = Fd(::open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
    if (!among_daemons_ || TEMP_FAILURE_RETRY(flock(among_daemons_.get(), LOCK_EX)) != 0)
      throw system_error(cat("cannot lock ", path));
  }
  history.open();
}

ProjectHistory::ProjectHistory(std::string workspace, std::string folder)
    : workspace_(std::move(workspace)), folder_(std::move(folder)) {}

ProjectHistory::~ProjectHistory() = default;

void ProjectHistory::open() {
  if (!files_ || !files_->database.is_in_place()) {
    files_.reset();
    std::unique_lock lock(beat_mutex_);
    own_steps_.clear();
    is_marked_as_used_ = false;
    if (keeps_content()) owner_ = (presence_ = std::make_unique<Presence>(child_of(folder_, "owners")))->id();
    lock.unlock();
    files_ = std::make_unique<Files>(*this);
  }
  const std::int64_t version = database().integer("PRAGMA data_version");
  if (version == files_->version) return;
  baselines_.clear();
  is_warm_ = false;
  contents().forget_packs();
  rules_ = steps().load_rules();
  files_->version = version;
}

Database& ProjectHistory::database() { return files_->database; }
StepTable& ProjectHistory::steps() { return files_->steps; }
Contents& ProjectHistory::contents() { return files_->contents; }

Baseline& ProjectHistory::baseline(std::int64_t tree) {
  const auto found = baselines_.find(tree);
  return found != baselines_.end() ? found->second
                                   : baselines_.try_emplace(tree, steps().load_tree(tree)).first->second;
}

void ProjectHistory::forget_baseline(std::int64_t tree) {
  baselines_.erase(tree);
  contents().forget_packs();
}

TreeRoots ProjectHistory::roots(std::int64_t tree) const {
  const std::string stage = tree == workspace_tree ? "" : real_path_so_far(stage_folder(folder_, tree));
  TreeRoots roots{{".", stage.empty() ? workspace_ : staged_tree(stage)}};
  if (const std::string& git = rules_.git_folder; git.starts_with('/'))
    roots[git] = stage.empty() ? git : staged_git(stage);
  return roots;
}

void ProjectHistory::adopt(SaveRules rules) {
  if (rules.git_folder.empty() && rules_.git_folder.starts_with('/') && best_effort::exists(rules_.git_folder))
    std::tie(rules.git_folder, rules.own_git_folder) = std::tie(rules_.git_folder, rules_.own_git_folder);
  if (keeps_content() && !is_marked_as_used_) write_file(workspace_note(folder_), workspace_, 0600);
  is_marked_as_used_ = true;
  is_warm_ = true;
  if (rules == rules_) return;
  steps().save_rules(rules);
  rules_ = std::move(rules);
}

// The sandbox's own packs are never opened: one could claim content that it does not have. Nor is one that has been
// kept, which may be about to be rewritten.
Strings ProjectHistory::live_packs() {
  const TreeIndex& index = baseline(workspace_tree).index;
  Strings indexes;
  for (const auto& [key, pack] : beneath(index.states(), child_of(rules_.main_git(), "objects/pack"))) {
    if (!key.ends_with(".pack") || pack.keeping != Keeping::lent || pack.from_sandbox) continue;
    const std::string index_key = cat(key.substr(0, key.rfind('.')), ".idx");
    if (const FileState& its_index = index.at(index_key); its_index.keeping == Keeping::lent &&
                                                          !its_index.from_sandbox &&
                                                          !best_effort::exists(contents().kept.index_of(pack.id)))
      indexes.push_back(path_for(index_key, workspace_));
  }
  return indexes;
}

void ProjectHistory::begin_step(Step& step) {
  step.owner = owner_;
  step.began_us = now_us();
  steps().add(step);
  const std::lock_guard lock(beat_mutex_);
  own_steps_.insert(step.number);
  if (presence_) presence_->beat();
}

void ProjectHistory::release(std::int64_t step) {
  const std::lock_guard lock(beat_mutex_);
  own_steps_.erase(step);
}

void ProjectHistory::beat() {
  const std::lock_guard lock(beat_mutex_);
  if (presence_ && !own_steps_.empty()) presence_->beat();
}

std::optional<std::int64_t> ProjectHistory::abandoned_at_ns(const Step& step) const {
  if (!is_ours(step)) return presence_->ended_at_ns(step.owner);
  const std::lock_guard lock(beat_mutex_);
  return own_steps_.contains(step.number) ? std::nullopt : std::optional(INT64_MAX);
}

std::int64_t ProjectHistory::size() {
  return (database().integer("PRAGMA page_count") - database().integer("PRAGMA freelist_count")) *
             database().integer("PRAGMA page_size") +
         contents().kept.size();
}

std::int64_t ProjectHistory::room() {
  const std::int64_t most = rules_.limits.max_size;
  return most == 0 ? room_on_disk() : std::min(most - size(), room_on_disk());
}

// The log is on the same disk, and nothing is allowed once that cannot be written.
std::int64_t room_on_disk(const std::string& folder) {
  constexpr std::uint64_t reserve = std::uint64_t{256} << 20U;
  struct statvfs disk {};
  if (statvfs(folder.c_str(), &disk) != 0) throw system_error(cat("cannot look at ", folder));
  return static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize) -
         static_cast<std::int64_t>(std::min<std::uint64_t>(reserve, disk.f_blocks * disk.f_frsize / 4));
}

std::string workspace_note(const std::string& history_folder) { return child_of(history_folder, "workspace"); }

}  // namespace keepup
