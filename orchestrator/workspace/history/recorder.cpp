#include "workspace/history/recorder.h"

#include "workspace/history/authorship.h"
#include "workspace/history/git_keys.h"
#include "workspace/history/guarded_paths.h"
#include "workspace/history/lending.h"
#include "workspace/history/readiness.h"

namespace keepup {
namespace {

void add_step_to(Recorded& recorded, const ClosedStep& closed) {
  using wire::ChangeKind;
  for (const wire::ListedChange& change : closed.changes) {
    const auto [entry, is_new] = recorded.changes.try_emplace(change.path, change);
    wire::ListedChange& both = entry->second;
    if (is_new) continue;
    both.is_outside &= change.is_outside;
    if (both.change != ChangeKind::added) {
      both.change = change.change == ChangeKind::deleted ? ChangeKind::deleted : ChangeKind::modified;
    } else if (change.change == ChangeKind::deleted) {
      recorded.changes.erase(entry);
    }
  }
  recorded.has_git_changes |= closed.has_git_changes;
  append_all(recorded.unchecked, closed.unchecked);
  for (const std::string& note : closed.notes) add_unique(recorded.notes, note);
}

}  // namespace

Recorder::Recorder(std::shared_ptr<ProjectHistory> history, Settings settings, const SandboxPlan& plan,
                   const Caller& caller, WriteReports& reports)
    : history_(std::move(history)),
      settings_(std::move(settings)),
      plan_(plan),
      caller_(caller),
      reports_(reports),
      is_awake_(can_write_workspace(plan) || plan.profile.stage),
      // Such a sandbox could change anything, and nothing is promised or reported.
      is_closed_(!plan.fence.is_boundary() && !history_->keeps_content()) {}

bool Recorder::is_demanded() const {
  return plan_.profile.stage || (plan_.profile.history && plan_.profile.setting("history").layer != Layer::built_in);
}

Recorded Recorder::begin(std::uint64_t command, StepLabel label) {
  const std::lock_guard lock(mutex_);
  if (is_closed_) return {};
  tracks_[command].label = std::move(label);
  const auto between = command == idle ? tracks_.end() : tracks_.find(idle);
  try {
    if (is_awake_) start_recording(between != tracks_.end() ? Commands{idle} : Commands{}, command);
  } catch (const Error&) {
    tracks_.erase(command);
    throw;
  }
  return between != tracks_.end() ? std::exchange(between->second.recorded, {}) : Recorded();
}

void Recorder::start_recording(const Commands& ending, std::uint64_t command) {
  try {
    require_recordable(plan_, caller_);
    turn_over(ending, {command}, !ending.empty() && reports_.still_running().has_processes);
  } catch (const Error& error) {
    const std::string what = cat("the state before this command cannot be saved: ", error.what());
    if (is_demanded()) throw Error(what, error.hint());
    if (!ending.empty() && tracks_.at(idle).step) abandon(idle, error);
    tracks_.at(command).label.tell(
        {history_->keeps_content() ? cat("warning: ", what, "; it runs with no undo")
                                   : cat("warning: protected paths below the root are not checked: ", error.what())});
  }
}

Recorded Recorder::end(std::uint64_t command, bool has_exited) {
  const std::lock_guard lock(mutex_);
  if (is_closed_ || !tracks_.contains(command)) return {};
  const bool idles = command != idle && tracks_.size() == 2 && tracks_.contains(idle);
  try {
    if (tracks_.at(command).step)
      turn_over({command}, idles ? Commands{idle} : Commands{}, !has_exited || reports_.still_running().has_processes);
  } catch (const Error& error) {
    abandon(command, error);
  }
  return std::move(tracks_.extract(command).mapped().recorded);
}

// The step stays open in the database, and `recover_steps` closes it.
void Recorder::abandon(std::uint64_t command, const Error& error) {
  Track& track = tracks_.at(command);
  release(track);
  track.recorded.notes.push_back(
      history_->keeps_content() ? cat("warning: what was changed cannot be recorded or checked yet: ", error.what(),
                                      "; 'keepup history' tries again")
                                : cat("warning: protected paths below the root are not checked: ", error.what()));
}

void Recorder::release(Track& track) {
  if (track.step) history_->release(std::exchange(track.step, std::nullopt)->number);
}

// A write is marked before it is made, so one that is marked while the tree is being read may show in either step. Such
// late marks count for both.
std::vector<Step> Recorder::turn_over(const Commands& ending, const Commands& starting, bool may_be_writing,
                                      const std::string& message) {
  const ProjectHistory::Turn turn(*history_);
  const auto catch_up = [&] {
    if (!may_be_writing || reports_.catch_up()) return;
    for (auto& entry : tracks_) entry.second.marks.is_complete = false;
  };
  catch_up();
  collect_marks();
  const bool is_new_command =
      starting.size() == 1 && !contains(ending, starting.front()) && (starting.front() != idle || ending.empty());
  Track* const newcomer = is_new_command ? &tracks_.at(starting.front()) : nullptr;
  const Strings notes = update(newcomer);
  for (const std::string& note : notes) {
    if (newcomer != nullptr) newcomer->label.tell({note});
    if (newcomer == nullptr && !ending.empty()) tracks_.at(ending.front()).recorded.notes.push_back(note);
  }
  if (newcomer != nullptr) check_readiness(*newcomer);
  catch_up();
  const WriteMarks late = collect_marks();

  std::vector<Step> closed;
  try {
    // In one transaction, so that a step is open at every moment.
    history_->database().transaction(Database::Commit::buffered, [&] {
      for (const std::uint64_t command : ending) {
        if (auto step = close_step_of(tracks_.at(command), message)) closed.push_back(std::move(*step));
      }
      for (const std::uint64_t command : starting) open_step(command, late);
    });
  } catch (const Error&) {
    for (const std::uint64_t command : starting) release(tracks_.at(command));
    throw;
  }
  return closed;
}

// What an earlier command left running writes for every step that is open.
WriteMarks Recorder::collect_marks() {
  WriteMarks all;
  for (const auto& [writer, marks] : reports_.take()) {
    for (Track* track : tracks_written_by(writer)) track->marks.add(marks);
    all.add(marks);
  }
  return all;
}

Strings Recorder::update(const Track* starting) {
  const bool may_have_linked = std::ranges::any_of(tracks_, [](const auto& entry) {
    const Track& track = entry.second;
    return track.step && track.step->kind != StepKind::outside && (track.marks.made_links || !track.marks.is_complete);
  });
  UpdateOptions options{.links = may_have_linked ? TreeIndex::Links::may_be_made : TreeIndex::Links::none_made};
  if (starting == nullptr || settings_.tree != workspace_tree)
    return update_baseline(*history_, settings_.tree, options);
  // Only a plan that was just made knows all that is hidden now.
  if (!has_launched_) options.launch_rules = &settings_.rules;
  options.progress = [&](const std::string& line) { starting->label.tell({line, true}); };
  Strings notes = save_workspace(*history_, options);
  has_launched_ = true;
  return notes;
}

void Recorder::check_readiness(const Track& track) {
  Strings dotenvs;
  for (const std::string& key : std::exchange(history_->baseline(workspace_tree).new_dotenvs, {}))
    dotenvs.push_back(path_for(key, plan_.workspace));
  Strings notes = plan_.fence.is_boundary() ? notes_on_dotenv_files(dotenvs, plan_, caller_) : Strings();
  if (history_->keeps_content() && settings_.tree == workspace_tree) {
    append_all(notes, take_notes_on_large_files(*history_));
    if (const std::string shortfall = find_shortfall(*history_, plan_); !shortfall.empty()) {
      if (is_demanded()) throw Error(shortfall, saving_remedy);
      notes.push_back(cat("warning: the state before this command cannot all be saved: ", shortfall));
      notes.push_back(cat("  hint: ", saving_remedy));
    }
  }
  for (const std::string& note : notes) track.label.tell({note});
}

void Recorder::open_step(std::uint64_t command, const WriteMarks& inherited) {
  Track& track = tracks_.at(command);
  const wire::StillRunning running = reports_.still_running();
  Step step{.run = track.label.run,
            .kind = command != idle         ? StepKind::command
                    : running.has_processes ? StepKind::background
                                            : StepKind::outside,
            .tree = settings_.tree,
            .command = track.label.command,
            .stage = settings_.stage,
            .rules = settings_.rules};
  history_->begin_step(step);
  // With no watcher there are no marks, but where nothing runs none are needed.
  track.marks = {.open_files = {running.open_files.begin(), running.open_files.end()},
                 .is_complete = plan_.fence.holds_writes() || step.kind == StepKind::outside};
  track.marks.add(inherited);
  track.step = std::move(step);
  track.opened = Clock::now();
}

std::optional<Step> Recorder::close_step_of(Track& track, const std::string& message) {
  if (!track.step) return std::nullopt;
  Step step = *std::exchange(track.step, std::nullopt);
  step.message = message;
  Authorship authorship(track.marks, plan_, history_->baseline(settings_.tree).index);
  std::optional<std::set<std::string>> guarded;
  const auto is_guarded = [&](const std::string& key) {
    if (!guarded) guarded = guarded_paths(plan_, history_->baseline(workspace_tree).index);
    return is_under_any(path_for(key, plan_.workspace), *guarded);
  };
  const ClosedStep closed =
      close_step(*history_, step,
                 {[&](const std::string& key, const FileChanges& all) { return authorship.is_sandboxes(key, all); },
                  is_guarded, std::exchange(track.git_writes, {}).replaced(*history_)});
  add_step_to(track.recorded, closed);
  if (closed.step && closed.step->kind != StepKind::outside) track.label.log(*closed.step, closed.changes);
  return closed.step;
}

Recorder::Commands Recorder::open_commands() const {
  Commands commands;
  for (const auto& [command, track] : tracks_) {
    if (track.step) commands.push_back(command);
  }
  return commands;
}

std::vector<Recorder::Track*> Recorder::tracks_written_by(std::uint64_t command) {
  const bool has_own_step = command != idle && tracks_.contains(command);
  std::vector<Track*> found;
  for (auto& [number, track] : tracks_) {
    if (track.step && (!has_own_step || number == command)) found.push_back(&track);
  }
  return found;
}

// A step has one change for each file, so the other's change to a ref or the index has to end the step.
void Recorder::cut_if_changed_by_others(std::uint64_t command, const std::string& key) {
  std::optional<ProjectHistory::Turn> turn(*history_);
  const bool is_changed = std::ranges::any_of(tracks_written_by(command), [&](const Track* track) {
    // Too many were written to remember them all.
    if (track->marks.brokered.contains(key) && !track->git_writes.remembers(key)) return false;
    return track->git_writes.is_changed_by_others(*history_, *track->step, key);
  });
  turn.reset();
  if (is_changed) cut_open_steps({});
}

void Recorder::will_write(std::uint64_t command, const std::string& path, bool may_destroy) {
  const std::lock_guard lock(mutex_);
  const std::string git = settings_.rules.main_git();
  const std::string key = key_for(path, plan_.workspace);
  if (is_closed_ || (!key.starts_with('.') && !is_within(key, git))) return;
  if (!is_awake_) {
    for (const auto& entry : tracks_) {
      if (!entry.second.step && (entry.first != idle || tracks_.size() == 1)) start_recording({}, entry.first);
    }
    is_awake_ = true;
  }
  const bool is_kept_git = keeps_git() && is_within(key, git);
  if (is_kept_git && GitWrites::concerns(key, git)) cut_if_changed_by_others(command, key);
  for (Track* track : tracks_written_by(command)) track->marks.brokered.insert(key);
  if (!is_kept_git) return;
  const bool is_bulk = is_bulk_git_object(GitKey(key, git).name);
  if (!is_bulk && !best_effort::is_folder(path)) return;
  const ProjectHistory::Turn turn(*history_);
  const bool is_known = history_->baseline(workspace_tree).index.at(key).exists();
  // The user's own git may have made this pack since the command began.
  if (is_bulk && !is_known && !history_->brokered_packs.contains(key) && best_effort::exists(path)) update(nullptr);
  if (!may_destroy) return;
  keep_lent_files(*history_, key, KeptFiles::Way::link_or_copy);
  if (is_bulk) history_->brokered_packs.insert(key);
}

void Recorder::has_written(std::uint64_t command, const std::string& path) {
  const std::lock_guard lock(mutex_);
  const std::string git = settings_.rules.main_git();
  const std::string key = key_for(path, plan_.workspace);
  TreeAccess tree(TreeRoots{{git, path_for(git, plan_.workspace)}});
  for (Track* track : tracks_written_by(command)) {
    track->marks.brokered.insert(key);
    if (keeps_git()) track->git_writes.note(tree, key, git);
  }
}

std::vector<Step> Recorder::cut_open_steps(const std::string& message) {
  const Commands open = open_commands();
  if (open.empty()) return {};
  return turn_over(open, open, open != Commands{idle} || reports_.still_running().has_processes, message);
}

std::vector<Step> Recorder::cut(const std::string& message) {
  const std::lock_guard lock(mutex_);
  return is_closed_ || !history_->keeps_content() ? std::vector<Step>() : cut_open_steps(message);
}

void Recorder::cut_background() {
  const std::lock_guard lock(mutex_);
  if (history_->keeps_content() && open_commands() == Commands{idle}) cut_open_steps({});
}

void Recorder::cut_if_quiet() {
  constexpr Duration quiet_time = std::chrono::seconds(30);
  const std::lock_guard lock(mutex_);
  const Commands open = open_commands();
  if (is_closed_ || open.empty()) return;
  collect_marks();
  {
    const ProjectHistory::Turn turn(*history_);
    Baseline& baseline = history_->baseline(settings_.tree);
    if (baseline.index.has_news()) baseline.last_change = Clock::now();
    const auto is_older = [&](std::uint64_t command) { return tracks_.at(command).opened < baseline.last_change; };
    if (Clock::now() - baseline.last_change < quiet_time || std::ranges::none_of(open, is_older)) return;
    // After a failure, this waits as long again.
    baseline.last_change = Clock::now();
  }
  if (history_->keeps_content()) cut_open_steps({});
}

bool Recorder::is_recording() {
  const std::lock_guard lock(mutex_);
  return history_->keeps_content() && !open_commands().empty();
}

void Recorder::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  for (auto& entry : std::exchange(tracks_, {})) release(entry.second);
}

}  // namespace keepup
