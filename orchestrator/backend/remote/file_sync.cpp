#include "backend/remote/file_sync.h"

#include <fcntl.h>

#include "base/files.h"
#include "sync/checks.h"

namespace keepup {
namespace {

// The guest may have a large tree to read or write before it answers. A link that is lost is noticed sooner.
constexpr Duration sync_patience = std::chrono::minutes(5);
constexpr std::size_t largest_sync_reply = std::size_t{1} << 20U;

// Says once a second how far a transfer has come, and ends it when nobody wants it any more.
class TransferMeter {
 public:
  TransferMeter(const char* doing, std::uint64_t total, const Progress& progress)
      : doing_(doing), total_(static_cast<std::int64_t>(total)), progress_(progress) {}

  void add(std::uint64_t bytes) {
    done_ += static_cast<std::int64_t>(bytes);
    if (Clock::now() < next_) return;
    next_ = Clock::now() + std::chrono::seconds(1);
    if (progress_.still_wanted && !progress_.still_wanted()) throw Error("the caller left before the command started");
    progress_.report(cat(doing_, ": ", rough_size(done_), " of ", rough_size(total_)));
  }
  std::int64_t done() const { return done_; }

 private:
  const char* doing_;
  const std::int64_t total_;
  const Progress& progress_;
  std::int64_t done_ = 0;
  Clock::time_point next_ = Clock::now() + std::chrono::seconds(1);
};

bool is_cacheable(const FileState& state) { return state.is_regular() && state.size > 0; }

// A file that came from the sandbox gets a new time when it lands. Sending that back would only cause a rebuild.
bool copy_is_current(const FileState& have, const FileState& want) {
  if (sync::carried_mode(have.mode) != sync::carried_mode(want.mode)) return false;
  return !want.has_content() ||
         (have.id == want.id && (have.from_sandbox || want.is_symlink() || have.modified_ns == want.modified_ns));
}

}  // namespace

FileSync::FileSync(Fd socket, std::vector<CopiedFolder> copies)
    : copies_(std::move(copies)), stream_(std::move(socket), sync_patience), listings_(copies_.size()) {}

FileState FileSync::state_at(std::uint16_t root, const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = listings_.at(root).find(key);
  return found == listings_[root].end() ? FileState{} : found->second;
}

void FileSync::note(std::uint16_t root, const std::string& key, const FileState& state) {
  const std::lock_guard lock(mutex_);
  TreeIndex::States& listing = listings_.at(root);
  state.exists() ? void(listing.insert_or_assign(listing.end(), key, state)) : void(listing.erase(key));
}

// Both maps are in the same order, so one walk finds the few keys that need a closer look.
void FileSync::compare(std::uint16_t root, const TreeIndex::States& states, const std::string& top,
                       const Wanted& wanted, std::vector<Change>& changes) {
  const std::lock_guard lock(mutex_);
  TreeIndex::States& listing = listings_.at(root);
  auto [host, host_end] = beneath(states, top);
  FileState absent;
  for (auto copy = listing.begin(); host != host_end || copy != listing.end();) {
    const std::string_view host_name = host == host_end ? "" : std::string_view(host->first).substr(top.size());
    const int order = host == host_end ? 1 : copy == listing.end() ? -1 : host_name.compare(copy->first.c_str() + 1);
    const FileState& on_host = order <= 0 ? host->second : absent;
    FileState& have = order >= 0 ? copy->second : absent;
    if (!copy_is_current(have, on_host) || have.from_sandbox || on_host.keeping == Keeping::hidden) {
      std::string key = order <= 0 ? cat('.', host_name) : copy->first;
      if (std::optional<FileState> want = wanted(key, on_host)) {
        want->from_sandbox = false;
        if (!want->has_content() && !want->is_folder()) want = FileState{};
        if (!copy_is_current(have, *want)) {
          changes.push_back({root, std::move(key), *want});
        } else if (order >= 0) {
          have = *want;
        }
      }
    } else if (order == 0) {
      // The history may keep the same content in another way by now.
      have = on_host;
      have.from_sandbox = false;
    }
    if (order <= 0) ++host;
    if (order >= 0) ++copy;
  }
}

// Gives a '1' for each change whose content need not be sent. Asking takes a round trip, which a little data does not.
std::string FileSync::ask_cache(const std::vector<Change>& changes) {
  constexpr std::uint64_t worth_asking = std::uint64_t{64} << 10U;
  sync::Offer offer{.is_complete = !has_committed_};
  std::uint64_t bytes = 0;
  for (const Change& change : changes) {
    offer.ids.push_back(is_cacheable(change.state) ? change.state.id : BlobId{1});
    bytes += change.state.size;
  }
  std::string cached(changes.size(), '0');
  if (!has_cache_ || bytes < worth_asking) return cached;
  stream_.send(sync::Request(std::move(offer)));
  cached = stream_.receive<std::string>(changes.size() + sizeof(std::uint32_t));
  if (cached.size() != changes.size()) throw Error("received a malformed message");
  return cached;
}

void FileSync::put_all(const std::vector<Change>& changes, const Progress& progress, bool even_if_changed) {
  const std::string cached = ask_cache(changes);
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < changes.size(); ++i) total += cached[i] == '1' ? 0 : changes[i].state.size;
  TransferMeter meter("sending the workspace", total, progress);
  std::map<std::uint16_t, TreeAccess> trees;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const auto& [root, key, state] = changes[i];
    const bool is_cached = cached[i] == '1' && is_cacheable(state);
    // A file that was hashed just after a write may not have that content any more, so the cache is not told its id.
    stream_.send(sync::Request(sync::Put{{root, key, sync::carried_mode(state.mode), state.size, state.modified_ns},
                                         state.is_racy && !is_cached ? BlobId{} : state.id,
                                         is_cached}));
    bool is_there = true;
    if (state.is_regular() && state.size == 0) {
      stream_.send_no_content();
    } else if (state.has_content() && !is_cached) {
      auto tree = trees.find(root);
      if (tree == trees.end()) tree = trees.try_emplace(root, TreeRoots{{".", copies_.at(root).host_path}}).first;
      is_there = stream_.send_content(tree->second, key, state, even_if_changed) != sync::Stream::Content::missing;
      meter.add(state.size);
    }
    note(root, key, is_there ? state : FileState{});
  }
  stream_.send(sync::Request(sync::Commit{}));
  if (const auto failure = stream_.receive<std::string>(largest_sync_reply); !failure.empty())
    throw Error(cat("the sandbox could not take the workspace: ", abridged(failure, 500)));
  has_committed_ = true;
}

void FileSync::send(const std::vector<Change>& changes, const Progress& progress) {
  if (!changes.empty() || !has_committed_) put_all(changes, progress, true);
}

void FileSync::imitate(FileSync& other) {
  std::vector<Change> changes;
  std::unique_lock lock(other.mutex_);
  // The first copy is each sandbox's own.
  for (std::size_t root = 1; root < copies_.size(); ++root) {
    for (const auto& [key, state] : other.listings_.at(root)) {
      if (!state.from_sandbox) changes.push_back({static_cast<std::uint16_t>(root), key, state});
    }
  }
  lock.unlock();
  put_all(changes, {}, false);
}

std::vector<sync::Entry> FileSync::list_changes(const sync::List& request) {
  std::vector<bool> comes_back;
  for (const CopiedFolder& copy : copies_) comes_back.push_back(copy.is_writable());
  sync::EntryChecker checker(std::move(comes_back));
  std::vector<sync::Entry> entries;
  stream_.send(sync::Request(request));
  for (;;) {
    auto batch = stream_.receive<sync::Batch>(largest_sync_reply);
    if (!batch.failure.empty()) throw Error(abridged(batch.failure, 500));
    if (batch.entries.empty() && !batch.is_last) throw Error("received a malformed message");
    for (sync::Entry& entry : batch.entries) checker.check(entry);
    append_all(entries, std::move(batch.entries));
    if (batch.is_last) break;
  }
  sync::add_implied_folders(entries,
                            [this](std::uint16_t root, const std::string& key) { return state_at(root, key).mode; });
  return entries;
}

Strings FileSync::fetch(const std::vector<sync::Entry>& entries, const std::string& folder, std::int64_t most_bytes,
                        const Progress& progress) {
  // Each file takes a block of the disk at least.
  constexpr std::int64_t block = 4096;
  const std::int64_t room = most_bytes - block * std::ssize(entries);
  const auto require_room = [&](std::uint64_t bytes) {
    if (room < 0 || bytes > static_cast<std::uint64_t>(room))
      throw Error(cat("they would take more than the ", rough_size(std::max<std::int64_t>(most_bytes, 0)),
                      " that can be spared on the disk with keepup's state"));
  };
  Strings names;
  if (entries.empty()) return names;
  std::uint64_t total = 0;
  for (const sync::Entry& entry : entries) {
    require_room(entry.size);
    require_room(total += entry.size);
  }
  TransferMeter meter("bringing the changes back", total, progress);
  stream_.send(sync::Request(sync::Fetch{entries}));
  for (const sync::Entry& entry : entries) {
    std::string name = cat(++fetched_);
    const Fd file(open(child_of(folder, name).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    const auto verdict = stream_.receive_content([&](std::string_view piece) {
      meter.add(piece.size());
      require_room(static_cast<std::uint64_t>(meter.done()));
      if (!write_all(file.get(), piece)) throw system_error(cat("cannot keep ", abridged(shown_path(entry.key), 200)));
    });
    if (!file) throw system_error(cat("cannot write in ", folder));
    names.push_back(verdict == sync::Stream::Content::missing ? "" : std::move(name));
  }
  return names;
}

}  // namespace keepup
