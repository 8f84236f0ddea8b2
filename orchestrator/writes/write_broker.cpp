#include "writes/write_broker.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "git/replacements.h"
#include "writes/unmounted.h"

namespace keepup {
namespace {

using wire::WriteOp;

bool has_two_ends(const wire::WriteAttempt& attempt) {
  return attempt.op == WriteOp::rename || attempt.op == WriteOp::link;
}

// Python writes its bytecode cache even for a script that only reads, and carries on when that fails.
bool is_mere_probe(const std::string& path) { return contains(split(path, '/'), "__pycache__"); }

// husky writes all its hooks again at each `npm install`, nearly always as they were. The program's name is the guest's
// word and may be false, so it only chooses when the write is decided.
bool is_huskys_install(const wire::WriteAttempt& attempt, const Place& place) {
  return parent_of(attempt.path).ends_with("/.husky/_") && place.info().value_or(FileInfo{}).is_regular() &&
         matches_any(std::array{"node*", "MainThread", "bun*", "deno", "husky"}, attempt.program);
}

// The place written, and the old one of a rename or link. Where a folder cannot be reached, the kernel will say why.
std::optional<std::pair<Place, Place>> locate_ends(const SandboxPlan& plan, const wire::WriteAttempt& attempt) {
  try {
    return std::pair(locate(plan, GuestPath(attempt.path)),
                     has_two_ends(attempt) ? locate(plan, GuestPath(attempt.source)) : Place{});
  } catch (const FileFailure&) {
    return std::nullopt;
  }
}

std::vector<BrokeredWrite> brokered_writes(const wire::WriteAttempt& attempt) {
  const bool may_destroy =
      !contains(std::array{WriteOp::mkdir, WriteOp::chmod, WriteOp::chown, WriteOp::times}, attempt.op);
  std::vector<BrokeredWrite> writes{{attempt.command, same_path_on_host(GuestPath(attempt.path)), may_destroy}};
  if (has_two_ends(attempt))
    writes.push_back({attempt.command, same_path_on_host(GuestPath(attempt.source)), may_destroy});
  return writes;
}

// A push or a fetch gathers new objects in a folder of their own, and then moves each pack in among the others.
bool moves_a_pack_in(const wire::WriteAttempt& attempt, const Mount& to, const Mount& from) {
  return attempt.op == WriteOp::rename && to.role == MountRole::git && from.role == MountRole::git &&
         from.is_writable() && to.guest_path == from.guest_path.child("pack");
}

Crossing crossing_for(const wire::WriteAttempt& attempt, const std::string& path) {
  constexpr std::array verbs{"write", "truncate", "mkdir", "remove", "rmdir", "rename",
                             "link",  "symlink",  "chmod", "chown",  "touch"};
  Crossing crossing = write_crossing(path);
  crossing.tool = attempt.program;
  crossing.args = {verbs.at(static_cast<std::size_t>(attempt.op))};
  if (!attempt.source.empty()) crossing.args.push_back(attempt.source);
  crossing.args.push_back(attempt.path);
  return crossing;
}

// No answer could bring a write from a read-only copy to the host, so nobody is asked.
FileFailure refusal_in_a_copy(const wire::WriteAttempt& attempt, const Place& place, Gate& gate) {
  if ((attempt.op == WriteOp::unlink || attempt.op == WriteOp::rmdir) && !place.info()) return {ENOENT};
  gate.record_decision(crossing_for(attempt, attempt.path),
                       {false, DecidedBy::fence, "a sandbox on another machine has a read-only copy of it"});
  return {EROFS};
}

}  // namespace

WriteBroker::Result WriteBroker::serve(const wire::WriteAttempt& attempt, Gate& gate) {
  try {
    const auto ends = concerns_us(attempt, gate) ? locate_ends(plan_, attempt) : std::nullopt;
    if (!ends) return {{attempt.request, true}};
    if (plan_.is_remote()) throw refusal_in_a_copy(attempt, ends->first, gate);
    if (!settle(stand_ins_.take_finished(), gate)) throw FileFailure{EROFS};
    if (auto stand_in = offer_stand_in(attempt, ends->first, gate)) return {{attempt.request}, std::move(*stand_in)};
    return {{attempt.request}, decide_and_perform(attempt, ends->first, ends->second, gate)};
  } catch (const FileFailure& failure) {
    return {{attempt.request, false, failure.error}};
  }
}

// False when the call should go on and meet the mounts by itself.
bool WriteBroker::concerns_us(const wire::WriteAttempt& attempt, Gate& gate) const {
  constexpr std::size_t longest_path = 8192;
  if (!plan_.fence.holds_writes() || attempt.op > WriteOp::times ||
      attempt.path.size() + attempt.source.size() > longest_path || !is_clean_path(attempt.path) ||
      (has_two_ends(attempt) && !is_clean_path(attempt.source)) || is_mere_probe(attempt.path)) {
    return false;
  }
  const GuestPath path(attempt.path);
  const GuestPath other_path(has_two_ends(attempt) ? attempt.source : attempt.path);
  const std::array fates{plan_.fence.write_fate(path), plan_.fence.write_fate(other_path)};
  if (fates[0] == WriteFate::unmounted && !plan_.is_remote())
    report_unmounted(crossing_for(attempt, attempt.path), attempt, plan_.home, caller_, engine_socket_, gate);
  if (contains(fates, WriteFate::unmounted) || contains(fates, WriteFate::not_ours)) return false;
  if (contains(fates, WriteFate::hidden)) {
    gate.record_decision(crossing_for(attempt, fates[0] == WriteFate::hidden ? attempt.path : attempt.source),
                         {false, DecidedBy::fence, "the path is hidden"});
    throw FileFailure{EROFS};
  }
  if (!contains(fates, WriteFate::held)) return false;
  // Between mounts the kernel says EXDEV and programs copy instead. A protected file is a mount of its own, though.
  const Mount* mount = plan_.fence.mount_at(path);
  const Mount* other = plan_.fence.mount_at(other_path);
  if (mount != other && mount->file.is_folder() && other->file.is_folder() && !moves_a_pack_in(attempt, *mount, *other))
    return false;
  // `git diff` refreshes the index if it can and carries on if not, so nobody is asked about that.
  if (!plan_.fence.admits_git_files() && is_index_lock(attempt.path)) {
    return gate.policy().evaluate(write_crossing(attempt.path)).effect == Effect::allow;
  }
  return attempt.op != WriteOp::open || (attempt.flags & (O_ACCMODE | O_TRUNC | O_EXCL)) != 0 ||
         !best_effort::file_info(attempt.path);
}

CrossingOptions WriteBroker::options_for(const std::string& path, bool is_folder) const {
  const std::string top = plan_.fence.widest_answer(GuestPath(path));
  CrossingOptions options;
  for (std::string folder = is_folder ? path : parent_of(path); is_within(folder, top); folder = parent_of(folder)) {
    options.wider_ids.push_back(write_crossing(cat(folder, '/')).id());
    if (options.folder.empty()) options.folder = folder;
  }
  return options;
}

void WriteBroker::require(const wire::WriteAttempt& attempt, const std::string& path, bool ordinary, bool is_folder,
                          Gate& gate) {
  if (plan_.fence.write_fate(GuestPath(path)) == WriteFate::open) return;
  Crossing crossing = crossing_for(attempt, path);
  const PolicyMatch match = gate.policy().evaluate(crossing);
  const bool restricted = match.is_restricted_by_rule();
  if (ordinary && !restricted) {
    crossing = write_crossing(plan_.host.git.common);
    crossing.tool = "git";
  }
  const Decision decision =
      ordinary && !restricted
          ? gate.record_decision(crossing,
                                 {true, DecidedBy::git, "git's ordinary files are writable under workspace-write"})
          : gate.decide(crossing, match, options_for(path, is_folder));
  if (!decision.allowed) throw FileFailure{EROFS};
}

// Rules see the file. A person is asked about each setting, and no answer about the file or its folder covers one.
void WriteBroker::require_settings(const wire::WriteAttempt& attempt, const std::vector<GitSetting>& changes,
                                   Gate& gate) {
  if (plan_.fence.write_fate(GuestPath(attempt.path)) == WriteFate::open) return;
  const Crossing file = crossing_for(attempt, attempt.path);
  const PolicyMatch match = gate.policy().evaluate(file);
  bool allowed = true;
  for (const GitSetting& change : changes) {
    const Decision decision = gate.decide(setting_crossing(file, change.key, change.value), match);
    allowed = allowed && decision.allowed;
    if (!decision.allowed && decision.pending.empty()) break;
  }
  if (!allowed) throw FileFailure{EROFS};
}

void WriteBroker::tell_workspace(const wire::WriteAttempt& attempt, Gate& gate) {
  try {
    for (const BrokeredWrite& write : brokered_writes(attempt)) workspace_.will_write(write);
  } catch (const Error& error) {
    gate.record_decision(crossing_for(attempt, attempt.path),
                         {false, DecidedBy::fence, cat("the write cannot be accounted for: ", error.what())});
    throw FileFailure{EROFS};
  }
}

void WriteBroker::performed(const wire::WriteAttempt& attempt, const Place& place) {
  git_.performed(attempt, place);
  for (const BrokeredWrite& write : brokered_writes(attempt)) workspace_.has_written(write);
}

// Moving a folder moves all that is in it, so each protected path inside needs an answer of its own.
void WriteBroker::require_contents(const wire::WriteAttempt& attempt, const std::string& folder, Gate& gate) {
  for (const Mount& mount : plan_.fence.mounts()) {
    if (mount.guest_path.is_beneath(GuestPath(folder)) ||
        (mount.guest_path == GuestPath(folder) && mount.file.is_folder()))
      throw FileFailure{EBUSY};
  }
  for (const std::string& path : plan_.fence.guarded_paths()) {
    if (is_beneath(path, folder)) require(attempt, path, false, false, gate);
  }
  for (const Rule& rule : gate.policy().rules) {
    if (rule.kind == CrossingKind::file_write && rule.effect != Effect::allow && is_beneath(rule.pattern, folder))
      require(attempt, rule.pattern, false, false, gate);
  }
}

bool WriteBroker::knows_every_name(const FileInfo& file) {
  const std::lock_guard lock(mutex_);
  return file.links == 1 || linked_.contains({file.device, file.inode, file.born_ns});
}

// Gives the descriptor for an opening, and none for a removal. Gives nothing for a write to be decided as usual.
std::optional<Fd> WriteBroker::offer_stand_in(const wire::WriteAttempt& attempt, const Place& place, Gate& gate) {
  const bool is_husky = is_huskys_install(attempt, place);
  if (is_husky && attempt.op == WriteOp::unlink && stand_ins_.postpone(attempt)) return Fd();
  const bool replaces = attempt.op == WriteOp::open && (attempt.flags & (O_CREAT | O_APPEND)) == O_CREAT;
  if (!replaces || (!is_husky && !git_.must_vet(attempt))) return std::nullopt;
  check_possible(attempt, place, {});
  // Git reads this file back at once.
  if (place.name == "commondir") write_vetted(attempt, std::string(usual_commondir), gate);
  Fd file = stand_ins_.open(attempt);
  return file ? std::optional(std::move(file)) : std::nullopt;
}

void WriteBroker::write_vetted(const wire::WriteAttempt& attempt, const std::string& content, Gate& gate) {
  const Place place = locate(plan_, GuestPath(attempt.path));
  if (place.info() && read_at(place) == content) return;
  require(attempt, attempt.path, git_.accepts(attempt.path, content), false, gate);
  tell_workspace(attempt, gate);
  if (!locate(plan_, GuestPath(attempt.path)).same_folder(place)) throw FileFailure{ESTALE};
  const ActingAs user(plan_.host.user);
  replace_at(place, place.info().value_or(FileInfo{.mode = attempt.mode}).mode & 0777U, content);
  performed(attempt, place);
}

bool WriteBroker::settle(const std::vector<StandIns::Finished>& finished, Gate& gate) {
  bool all_done = true;
  for (const auto& [attempt, content] : finished) {
    try {
      if (content) {
        write_vetted(attempt, *content, gate);
      } else if (attempt.op == WriteOp::unlink) {
        decide_and_perform(attempt, locate(plan_, GuestPath(attempt.path)), {}, gate);
      } else {
        throw Error("it is too large");
      }
    } catch (const FileFailure&) {
      all_done = false;
    } catch (const Error& error) {
      gate.record_decision(crossing_for(attempt, attempt.path),
                           {false, DecidedBy::fence, cat("the change cannot be checked: ", error.what())});
      all_done = false;
    }
  }
  return all_done;
}

void WriteBroker::finish(std::uint64_t command, Gate& gate) { settle(stand_ins_.take_finished(command), gate); }

// The sandbox may still have the lock file open, so what was checked is written to a new file that it cannot reach.
void WriteBroker::commit_git_lock(const wire::WriteAttempt& attempt, const Place& place, const Place& source,
                                  Gate& gate) {
  const std::string content = read_at(source);
  const std::string before = read_at(place);
  try {
    if (const auto changes = objections_to_replacing(attempt.path, before, content, caller_); changes.empty()) {
      require(attempt, attempt.path, true, false, gate);
    } else {
      require_settings(attempt, changes, gate);
    }
    note_replacement(attempt.path, before, content, caller_);
  } catch (const Error& error) {
    gate.record_decision(crossing_for(attempt, attempt.path),
                         {false, DecidedBy::fence, cat("the change cannot be checked: ", error.what())});
    throw FileFailure{EROFS};
  }
  tell_workspace(attempt, gate);
  if (!locate(plan_, GuestPath(attempt.path)).same_folder(place)) throw FileFailure{ESTALE};
  const ActingAs user(plan_.host.user);
  replace_at(place, source.info().value_or(FileInfo{.mode = 0644}).mode & 0666U, content);
  unlinkat(source.folder.get(), source.name.c_str(), 0);
  performed(attempt, place);
}

Fd WriteBroker::decide_and_perform(const wire::WriteAttempt& attempt, const Place& place, const Place& source,
                                   Gate& gate) {
  const bool two_ends = has_two_ends(attempt);
  {
    const ActingAs user(plan_.host.user);
    check_possible(attempt, place, source);
  }
  if (git_.commits_lock(attempt, source)) {
    commit_git_lock(attempt, place, source, gate);
    return {};
  }

  if (const std::string tree = git_.endangered_worktree(attempt); !tree.empty()) {
    gate.record_decision(
        crossing_for(attempt, attempt.path),
        {false, DecidedBy::fence, cat("the worktree ", tree, " still exists, outside the sandbox; remove it there")});
    throw FileFailure{EROFS};
  }

  const FileInfo moved = two_ends ? source.info().value_or(FileInfo{}) : FileInfo{};
  const bool is_folder =
      attempt.op == WriteOp::mkdir || moved.is_folder() || place.info().value_or(FileInfo{}).is_folder();
  if (attempt.op == WriteOp::rmdir && place.name == ".") throw FileFailure{EBUSY};
  if (attempt.op == WriteOp::rename && is_folder) {
    require_contents(attempt, attempt.source, gate);
    require_contents(attempt, attempt.path, gate);
  }
  const bool ordinary =
      git_.admits(attempt, attempt.path, place) && (!two_ends || git_.admits(attempt, attempt.source, source));
  require(attempt, attempt.path, ordinary, is_folder, gate);
  if (two_ends) require(attempt, attempt.source, ordinary, is_folder, gate);
  tell_workspace(attempt, gate);

  // A folder may have been swapped while the question was open, and the write would then land somewhere unapproved.
  if (!locate(plan_, GuestPath(attempt.path)).same_folder(place) ||
      (two_ends && !locate(plan_, GuestPath(attempt.source)).same_folder(source)))
    throw FileFailure{ESTALE};
  const bool all_names_known = attempt.op == WriteOp::link && knows_every_name(moved);
  bool shared = false;
  try {
    const ActingAs user(plan_.host.user);
    Fd file =
        perform(attempt, place, source, [&](const FileInfo& info) { return !(shared = !knows_every_name(info)); });
    performed(attempt, place);
    const std::lock_guard lock(mutex_);
    if (all_names_known) linked_.insert({moved.device, moved.inode, moved.born_ns});
    return file;
  } catch (const FileFailure&) {
    if (shared && !ordinary)
      gate.record_decision(crossing_for(attempt, attempt.path),
                           {false, DecidedBy::fence, "the file has another name, which the answer does not cover"});
    throw;
  }
}

}  // namespace keepup
