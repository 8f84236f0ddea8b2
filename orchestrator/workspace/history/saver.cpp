#include "workspace/history/saver.h"

#include <future>

#include "base/path.h"
#include "workspace/history/expiry.h"
#include "workspace/history/git_keys.h"

namespace keepup {
namespace {

class Saver {
 public:
  Saver(ProjectHistory& history, TreeAccess& tree, TreeIndex::States& earlier, const SaveJob& job)
      : history_(history),
        tree_(tree),
        earlier_(earlier),
        job_(job),
        baseline_(history.baseline(job.tree)),
        index_(baseline_.index),
        main_git_(history.rules().main_git()),
        is_stage_(job.tree != workspace_tree),
        // All that a stage changes has to be there for `apply`.
        max_file_(is_stage_ ? 0 : history.rules().limits.max_file) {}

  std::int64_t save() {
    for (const auto& entry : earlier_) {
      wanted_.push_back(entry.first);
      has_new_ignores_ |= entry.first.ends_with("/.gitignore") || entry.first.ends_with("/info/exclude");
    }
    if (has_new_ignores_) baseline_.is_ignored.clear();
    if (!is_stage_) add_reconsidered();
    if (wanted_.empty()) return 0;
    std::erase_if(wanted_, [&](const std::string& key) { return is_settled_unread(key); });
    if (has_lost_packs_) add_no_longer_borrowed();
    leave_out_the_large();
    std::erase_if(wanted_, [&](const std::string& key) { return !index_.at(key).has_content(); });
    // Opening the packs is worth it only for many files.
    constexpr std::size_t few_files = 50;
    constexpr std::int64_t few_bytes = std::int64_t{4} << 20U;
    if (const std::int64_t bytes = wanted_bytes();
        (wanted_.size() > few_files || bytes > few_bytes) && (job_.is_launch || bytes <= history_.room_on_disk() / 2))
      borrow();
    return store();
  }

 private:
  std::int64_t size_of(const std::string& key) const { return static_cast<std::int64_t>(index_.at(key).size); }

  std::int64_t wanted_bytes() const {
    std::int64_t bytes = 0;
    for (const std::string& key : wanted_) bytes += size_of(key);
    return bytes;
  }

  void settle(const std::string& key, FileState state) {
    state.from_sandbox |= is_stage_ && state.exists();
    index_.set(key, state);
    if (state.keeping == Keeping::hidden || state.keeping == Keeping::no_room) {
      baseline_.withheld.insert(key);
    } else {
      baseline_.withheld.erase(key);
    }
  }

  void settle(const std::string& key, Keeping keeping) {
    FileState state = index_.at(key);
    if (!state.is_folder() || state.keeping != Keeping::unreadable) state.keeping = keeping;
    settle(key, state);
  }

  void reconsider(const std::string& key) {
    if (!index_.at(key).exists() || !earlier_.try_emplace(key, index_.at(key)).second) return;
    wanted_.push_back(key);
    settle(key, index_.at(key).has_content() ? Keeping::unread : Keeping::stored);
  }

  // Files that have not changed, while the reason for keeping them or not may have.
  void add_reconsidered() {
    Strings keys;
    if (job_.is_launch) {
      std::ranges::copy_if(baseline_.withheld, std::back_inserter(keys), [&](const std::string& key) {
        return index_.at(key).keeping != Keeping::hidden || !job_.hidden.covers(key);
      });
      for (const std::string& key : job_.hidden.keys()) {
        if (index_.at(key).keeping == Keeping::hidden) continue;
        keys.push_back(key);
        for (const auto& inner : beneath(index_.states(), key)) keys.push_back(inner.first);
      }
    }
    if (may_keep_more_large_files()) {
      for (const auto& [key, state] : index_.states()) {
        if (state.keeping == Keeping::too_large || state.keeping == Keeping::in_large_folder) keys.push_back(key);
      }
    }
    for (const std::string& key : keys) reconsider(key);
  }

  bool may_keep_more_large_files() {
    Strings removed;
    for (const auto& [key, before] : earlier_) {
      if (before.keeping == Keeping::in_large_folder && !index_.at(key).exists()) removed.push_back(key);
    }
    return has_new_ignores_ || job_.has_new_limits || in_large_folders(removed).size() < removed.size();
  }

  std::set<std::string> in_large_folders(const Strings& keys) {
    if (keys.empty() || (!is_stage_ && max_file_ == 0)) return {};
    return in_ignored_folders(keys, is_stage_ ? -1 : max_file_, history_, job_.tree);
  }

  // True when the path needs no reading, whatever its size.
  bool is_settled_unread(const std::string& key) {
    const FileState& before = earlier_.at(key);
    const FileState now = index_.at(key);
    if (before.keeping == Keeping::lent || key.ends_with(".pack")) history_.contents().forget_packs();
    has_lost_packs_ |= !is_stage_ && before.keeping == Keeping::lent && now.identity != before.identity;
    // A .env that appears between two launches will be hidden by the next, so it is not copied meanwhile.
    const bool may_be_secret = !job_.is_launch && !is_stage_ && now.has_content() && is_root_dotenv(key) &&
                               !(before.exists() && before.is_kept());
    if (!now.exists()) {
      settle(key, now);
    } else if (may_be_secret || job_.hidden.covers(key)) {
      settle(key, Keeping::hidden);
      history_.needs_sweep = history_.needs_sweep || (before.has_content() && before.is_kept());
    } else if (!is_stage_ && now.is_regular() && is_beneath(key, main_git_) &&
               is_bulk_git_object(GitKey(key, main_git_).name)) {
      lend(key, before, as_lent(now));
    } else {
      settle(key, now);
      return false;
    }
    return true;
  }

  void lend(const std::string& key, const FileState& before, FileState now) {
    const bool is_same_file =
        before.keeping == Keeping::lent && before.identity == now.identity && before.size == now.size;
    if (is_same_file && !history_.contents().kept.is_outdated(tree_, key, before)) {
      std::tie(now.id, now.from_sandbox) = std::tie(before.id, before.from_sandbox);
    } else {
      if (is_same_file) now.id = blob_id(cat(bytes_in(now.id), now.changed_ns));
      now.from_sandbox = job_.distrusts_new_packs || history_.brokered_packs.contains(key);
    }
    settle(key, now);
  }

  // After the user's own `git gc`, nearly all that was borrowed is in the new pack. The rest has to be copied now.
  void add_no_longer_borrowed() {
    Strings keys;
    for (const auto& [key, state] : index_.states()) {
      if (state.keeping == Keeping::borrowed && !history_.contents().can_read(state)) keys.push_back(key);
    }
    for (const std::string& key : keys) reconsider(key);
  }

  void leave_out_the_large() {
    const std::set<std::string> in_large = in_large_folders(wanted_);
    std::erase_if(wanted_, [&](const std::string& key) {
      const Keeping why = in_large.contains(key) ? Keeping::in_large_folder : Keeping::too_large;
      if (why == Keeping::too_large && (max_file_ == 0 || size_of(key) <= max_file_)) return false;
      const bool is_news = earlier_.at(key).keeping != why && index_.at(parent_of(key)).keeping != why;
      if (is_news && !is_stage_ && (why == Keeping::too_large || index_.at(key).is_folder()) &&
          (why == Keeping::too_large || index_.size_beneath(key) > max_file_))
        baseline_.newly_unkept.push_back(key);
      settle(key, why);
      return true;
    });
  }

  void show_progress(const char* doing, std::size_t done) {
    if (!job_.progress || Clock::now() < next_progress_) return;
    next_progress_ = Clock::now() + std::chrono::seconds(1);
    job_.progress(cat("saving the workspace for undo: ", doing, ' ', done, " of ", wanted_.size(), " files"));
  }

  // Hashes on every processor. A file whose content is stored already, or is in a pack, needs no copy.
  void borrow() {
    std::vector<FileState> states(wanted_.size());
    std::atomic<std::size_t> next = 0;
    const auto hash_some = [&](bool reports) {
      constexpr std::size_t batch = 32;
      for (std::size_t start = 0; (start = next.fetch_add(batch)) < wanted_.size();) {
        for (std::size_t i = start; i < std::min(start + batch, wanted_.size()); ++i)
          states[i] = read_content(tree_, wanted_[i], index_.at(wanted_[i]));
        if (reports) show_progress("read", start);
      }
    };
    const PackReader& packs = history_.contents().packs();
    if (packs.empty()) return;
    std::vector<std::future<void>> helpers(std::clamp(std::thread::hardware_concurrency(), 1U, 8U) - 1);
    for (auto& helper : helpers) helper = std::async(std::launch::async, hash_some, false);
    hash_some(true);
    for (auto& helper : helpers) helper.get();

    Strings left;
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      if (states[i].exists() && states[i].is_hashed() && packs.has(states[i].id)) {
        states[i].keeping = Keeping::borrowed;
        settle(wanted_[i], states[i]);
      } else {
        left.push_back(std::move(wanted_[i]));
      }
    }
    wanted_ = std::move(left);
  }

  // Where not all fit, the smallest are stored. Each is counted at its full size, since that bounds the time too.
  std::int64_t store() {
    if (wanted_.empty()) return 0;
    const std::int64_t bytes = wanted_bytes();
    const std::int64_t dropped = make_room(history_, bytes);
    std::int64_t room = is_stage_ ? history_.room_on_disk() : history_.room();
    if (bytes > room) std::ranges::stable_sort(wanted_, {}, [&](const std::string& key) { return size_of(key); });
    // SQLite needs a transaction's room twice over until it is committed.
    const std::int64_t most_uncommitted = std::clamp<std::int64_t>(history_.room_on_disk() / 8, 1, 16 << 20);
    for (std::size_t next = 0; next < wanted_.size();) {
      history_.database().transaction(Database::Commit::buffered, [&] {
        for (const std::int64_t until = room - most_uncommitted; next < wanted_.size() && room > until; ++next) {
          room -= store_one(wanted_[next], room);
          show_progress("copied", next);
        }
      });
    }
    return dropped;
  }

  // Gives the room that it took.
  std::int64_t store_one(const std::string& key, std::int64_t room) {
    const FileState seen = index_.at(key);
    if (size_of(key) <= room) {
      settle(key, history_.contents().stored.add(tree_, key, seen));
      return size_of(key);
    }
    if (is_stage_) throw Error("the disk is too full for what the stage has changed");
    // A file that was only read again, or touched, needs no room.
    const FileState& before = earlier_.at(key);
    const FileState now = before.is_hashed() && before.size == seen.size ? read_content(tree_, key, seen) : seen;
    now.is_hashed() && history_.contents().stored.holds(now.id) ? settle(key, now) : settle(key, Keeping::no_room);
    return 0;
  }

  ProjectHistory& history_;
  TreeAccess& tree_;
  TreeIndex::States& earlier_;
  const SaveJob& job_;
  Baseline& baseline_;
  TreeIndex& index_;
  const std::string main_git_;
  const bool is_stage_;
  const std::int64_t max_file_;
  Strings wanted_;  // the keys that are not settled yet
  bool has_lost_packs_ = false;
  bool has_new_ignores_ = false;
  Clock::time_point next_progress_ = job_.began + std::chrono::seconds(1);
};

}  // namespace

std::int64_t save_contents(ProjectHistory& history, TreeAccess& tree, TreeIndex::States& earlier, const SaveJob& job) {
  try {
    return Saver(history, tree, earlier, job).save();
  } catch (const Error& error) {
    Strings keys;
    for (const auto& entry : earlier) keys.push_back(entry.first);
    throw Error(cat(error.what(), "; ", largest_paths(history.baseline(job.tree).index, keys)), error.hint());
  }
}

std::string largest_paths(const TreeIndex& index, const Strings& keys) {
  constexpr std::size_t most_named = 4;
  std::map<std::string, std::int64_t> by_top;
  std::map<std::string, std::string> largest_in;
  for (const std::string& key : keys) {
    const std::string top = key.starts_with("./") ? key.substr(0, key.find('/', 2)) : key;
    by_top[top] += static_cast<std::int64_t>(index.at(key).size);
    if (index.at(key).size >= index.at(largest_in[top]).size) largest_in[top] = key;
  }
  std::vector<std::pair<std::int64_t, std::string>> sizes;
  for (const auto& [top, size] : by_top) {
    // A folder is named by its largest file, where that makes up much of it.
    const auto largest = static_cast<std::int64_t>(index.at(largest_in[top]).size);
    if (size > 0)
      sizes.push_back(largest * 4 >= size ? std::pair(largest, largest_in[top]) : std::pair(size, cat(top, '/')));
  }
  std::ranges::sort(sizes, std::greater());
  Strings named;
  for (const auto& [size, key] : at_most(most_named, sizes))
    named.push_back(cat(shown_path(key), " (", rough_size(size), ")"));
  return cat("the largest paths are ", named.empty() ? "all empty" : join(named, ", "));
}

}  // namespace keepup
