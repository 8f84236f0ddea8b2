#include "daemon/remote/inbox.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/tree_copy.h"
#include "sync/checks.h"
#include "sync/tree_filler.h"
#include "workspace/history/keeping_rules.h"

namespace keepup {
namespace {

bool is_own_object(const std::optional<GitKey>& git) { return git && git->name.starts_with("objects/"); }

// A commit on no branch changes nothing but HEAD.
bool names_commits(const std::optional<GitKey>& git) {
  return git && (git->holds_refs() || git->inner_name() == "HEAD");
}

}  // namespace

Inbox::Inbox(const SandboxPlan& plan, const CopyRules& rules, FileSync& files, ProjectHistory& history,
             std::string spool)
    : plan_(plan), rules_(rules), files_(files), history_(history), spool_(std::move(spool)) {}

bool Inbox::is_news(const sync::Entry& entry) const {
  const auto& [root, key, mode, size, modified_ns] = entry;
  if (rules_.is_covered(root, key) || rules_.holds_a_mount(root, key)) return false;
  if (const auto git = rules_.in_repository(root, key))
    return git->is_inside() && git->folder == rules_.git_key() && !S_ISDIR(mode) &&
           !files_.state_at(root, key).is_folder() && !git->is(GitFileRole::index) && !git->is(GitFileRole::transient);
  return entry.has_content() || mode != sync::carried_mode(files_.state_at(root, key).mode);
}

// Those of `keys`, which the workspace's rules ignore, that the sandbox's rules ignore too.
std::set<std::string> Inbox::still_ignored(const std::set<std::string>& keys, const std::vector<sync::Entry>& entries) {
  std::vector<sync::Entry> wanted;
  NewIgnoreFiles files;
  for (const sync::Entry& entry : entries) {
    if (rules_.top_of(entry.root) != "." || !entry.key.ends_with("/.gitignore") || keys.contains(entry.key)) continue;
    files[entry.key];
    if (S_ISREG(entry.mode)) wanted.push_back(entry);
  }
  if (keys.empty() || files.empty()) return keys;
  const Strings names = fetch_contents(wanted, {[](const std::string& /*line*/) {}});
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty()) files[wanted[i].key] = child_of(spool_, names[i]);
  }
  const ProjectHistory::Turn turn(history_);
  return in_folders_ignored_after(files, keys, history_);
}

// They are left before they are fetched, since they are often most of what a build has written.
void Inbox::leave_ignored_folders(std::vector<sync::Entry>& entries) {
  const auto probe = [&](const sync::Entry& entry) -> std::string {
    if (rules_.top_of(entry.root) != "." || rules_.in_repository(entry.root, entry.key)) return {};
    const bool is_folder =
        S_ISDIR(entry.mode) || (entry.mode == 0 && files_.state_at(entry.root, entry.key).is_folder());
    return is_folder ? child_of(entry.key, "any") : entry.key;
  };
  Strings keys;
  std::ranges::transform(entries, std::back_inserter(keys), probe);
  std::optional<ProjectHistory::Turn> turn(history_);
  std::set<std::string> ignored = in_ignored_folders(keys, -1, history_, workspace_tree);
  turn.reset();
  ignored = still_ignored(ignored, entries);

  std::set<std::string> left;
  Strings tops;
  std::erase_if(entries, [&](const sync::Entry& entry) {
    const bool is_hidden = rules_.is_hidden(entry.root, entry.key);
    if (!is_hidden && !ignored.contains(probe(entry))) return false;
    const std::string top = is_hidden ? entry.key : parent_of(probe(entry));
    if (!is_under_any(top, left) && left.insert(top).second) tops.push_back(shown_path(top));
    return true;
  });
  if (!tops.empty()) notes_.push_back(cat("changed but not brought back, being ignored or hidden: ", some_of(tops)));
}

bool Inbox::needs_content(const sync::Entry& entry) const {
  const auto git = rules_.in_repository(entry.root, entry.key);
  return git ? S_ISREG(entry.mode) && (is_own_object(git) || names_commits(git)) : entry.has_content();
}

Strings Inbox::fetch_contents(const std::vector<sync::Entry>& entries, const Progress& progress) {
  make_folders(spool_, 0700);
  // Each content is in the spool, in the history and in its place, all at once.
  return files_.fetch(entries, spool_, room_on_disk(spool_) / 3, progress);
}

void Inbox::empty_spool() {
  for (const Arrival& arrival : std::exchange(arrivals_, {})) {
    if (!arrival.file.empty()) unlink(child_of(spool_, arrival.file).c_str());
  }
}

bool Inbox::fetch(const sync::List& request, const Progress& progress) {
  empty_spool();
  notes_.clear();
  has_moved_refs_ = false;
  std::vector<sync::Entry> entries = files_.list_changes(request);
  std::erase_if(entries, [&](const sync::Entry& entry) { return !is_news(entry); });
  if (entries.empty()) return false;
  leave_ignored_folders(entries);

  std::vector<sync::Entry> wanted;
  std::ranges::copy_if(entries, std::back_inserter(wanted),
                       [&](const sync::Entry& entry) { return needs_content(entry); });
  const Strings names = fetch_contents(wanted, progress);

  Strings settings;
  auto name = names.begin();
  for (sync::Entry& entry : entries) {
    const bool is_fetched = needs_content(entry);
    Arrival arrival{std::move(entry), is_fetched ? *name++ : ""};
    // It has gone again since it was listed, and the next list says so.
    if (is_fetched && arrival.file.empty()) continue;
    if (S_ISLNK(arrival.entry.mode) && is_fetched) link_target(arrival);
    const auto git = rules_.in_repository(arrival.entry.root, arrival.entry.key);
    if (git && git->is(GitFileRole::setting)) settings.push_back(git->name);
    has_moved_refs_ |= names_commits(git);
    if (!is_own_object(git)) {
      arrivals_.push_back(std::move(arrival));
      continue;
    }
    const std::string key = rules_.history_key(arrival.entry.root, arrival.entry.key);
    if (const auto earlier = objects_.extract(key)) unlink(child_of(spool_, earlier.mapped().file).c_str());
    if (is_fetched) objects_.emplace(key, std::move(arrival));
  }
  if (!settings.empty()) notes_.push_back(cat("git's settings and hooks are not brought back: ", some_of(settings)));
  return true;
}

std::string Inbox::link_target(const Arrival& arrival) const {
  std::string target = best_effort::read_file(child_of(spool_, arrival.file), PATH_MAX);
  sync::check_link_target(arrival.entry.key, target);
  return target;
}

void Inbox::fill_own_folders() {
  const Identity& user = plan_.host.user;
  const auto owner = geteuid() == 0 ? std::optional(sync::TreeFiller::Owner(user.uid, user.gid)) : std::nullopt;
  std::map<std::uint16_t, sync::TreeFiller> fillers;
  for (const Arrival& arrival : arrivals_) {
    const sync::Entry& entry = arrival.entry;
    if (!rules_.top_of(entry.root).empty()) continue;
    auto& filler = fillers.try_emplace(entry.root, files_.copies()[entry.root].host_path, owner).first->second;
    if (entry.mode == 0) filler.remove(entry.key);
    if (S_ISDIR(entry.mode)) filler.put_folder(entry);
    if (S_ISLNK(entry.mode)) filler.put_symlink(entry.key, link_target(arrival));
    if (S_ISREG(entry.mode)) {
      const Fd content(open(child_of(spool_, arrival.file).c_str(), O_RDONLY | O_CLOEXEC));
      filler.put_file(entry, [&](int file) { copy_content(content.get(), file); });
    }
    files_.note(entry.root, entry.key, filler.state_of(entry.key));
  }
}

FileState Inbox::store(const Arrival& arrival, const FileState& before, TreeAccess& spool) const {
  const sync::Entry& entry = arrival.entry;
  if (entry.mode == 0) return {};
  FileState state{.keeping = entry.has_content() ? Keeping::unread : Keeping::stored, .size = entry.size};
  if (S_ISLNK(entry.mode) && !arrival.file.empty()) {
    const std::string target = link_target(arrival);
    state = {.id = history_.contents().stored.add(target), .size = target.size()};
  } else if (!arrival.file.empty()) {
    const std::string key = child_of(".", arrival.file);
    const FileState stored = history_.contents().stored.add(spool, key, spool.state_of(key));
    if (!stored.exists() || !stored.is_hashed()) throw Error(cat("cannot store ", shown_path(entry.key)));
    state = {.id = stored.id, .size = stored.size, .modified_ns = entry.modified_ns};
  }
  state.mode = entry.mode;
  state.owner = before.exists() ? before.owner : plan_.host.user.uid;
  state.group = before.exists() ? before.group : plan_.host.user.gid;
  state.from_sandbox = true;
  return state;
}

FileChanges Inbox::store_changes() {
  TreeAccess spool({{".", real_path_so_far(spool_)}});
  const TreeIndex& index = history_.baseline(workspace_tree).index;
  FileChanges changes;
  for (const Arrival& arrival : arrivals_) {
    const sync::Entry& entry = arrival.entry;
    if (rules_.top_of(entry.root).empty()) continue;
    const std::string key = rules_.history_key(entry.root, entry.key);
    // The sandbox's repository stays its own, so its refs are compared with the project's as they are now.
    const bool is_git = rules_.in_repository(entry.root, entry.key).has_value();
    FileState before = is_git ? index.at(key) : files_.state_at(entry.root, entry.key);
    if (before.is_kept() && !history_.contents().can_read(before)) before.keeping = Keeping::unreadable;
    const FileChange& change = changes[key] = {before, store(arrival, before, spool)};
    if (!is_git) files_.note(entry.root, entry.key, change.after);
  }
  for (const auto& [key, object] : objects_) {
    if (has_moved_refs_ && !index.at(key).exists()) changes[key] = {{}, store(object, {}, spool)};
  }
  return changes;
}

}  // namespace keepup
