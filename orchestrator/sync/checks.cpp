#include "sync/checks.h"

#include <climits>
#include <map>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "tree/file_state.h"

namespace keepup::sync {
namespace {

Error misnamed(const std::string& key, const char* why) {
  return Error(cat("it named '", abridged(shown_path(key), 200), "', ", why));
}

void require_few_enough(std::size_t count, std::size_t key_bytes) {
  if (count > EntryChecker::most_entries || key_bytes > EntryChecker::most_key_bytes)
    throw Error(
        cat("it has changed more than ", EntryChecker::most_entries, " files, or their paths take more than 64M"));
}

}  // namespace

void EntryChecker::check(Entry& entry) {
  const std::string& key = entry.key;
  const auto fail = [&](const char* why) { throw misnamed(key, why); };
  require_few_enough(++count_, key_bytes_ += key.size());
  if (entry.root >= comes_back_.size() || !comes_back_[entry.root]) fail("in a folder that it may not change");
  if (!key.starts_with("./") || key.size() == 2 || !is_clean_path(key.substr(1)) || contains(key, '\0'))
    fail("which is not a plain path in its folder");
  const Strings names = split(key, '/');
  if (key.size() >= PATH_MAX || names.size() > deepest_key + 1 ||
      std::ranges::any_of(names, [](const std::string& name) { return name.size() > NAME_MAX; }))
    fail("which is too long or lies too deep");
  if (std::pair(entry.root, key) <= last_) fail("twice or out of order");
  if (entry.mode != 0 && !entry.has_content() && !S_ISDIR(entry.mode)) fail("which is no file, folder or symlink");
  last_ = {entry.root, key};
  entry.mode = S_ISLNK(entry.mode) ? S_IFLNK | ACCESSPERMS : carried_mode(entry.mode);
  if (!entry.has_content()) entry.size = 0;
}

// Nothing is ever written through a symlink, but an honest guest does not name a path beneath one either.
void add_implied_folders(std::vector<Entry>& entries, const KnownMode& known) {
  std::map<std::pair<std::uint16_t, std::string>, Entry> all;
  std::size_t key_bytes = 0;
  const auto add = [&](Entry entry) {
    require_few_enough(all.size() + 1, key_bytes += entry.key.size());
    std::pair place(entry.root, entry.key);
    all.emplace_hint(all.end(), std::move(place), std::move(entry));
  };
  for (const Entry& entry : entries) {
    for (std::string above = parent_of(entry.key); entry.mode != 0 && above != "."; above = parent_of(above)) {
      const auto listed = all.find({entry.root, above});
      const std::uint32_t mode = listed != all.end() ? listed->second.mode : known(entry.root, above);
      if (S_ISDIR(mode)) break;
      if (mode != 0 || listed != all.end()) throw misnamed(entry.key, "beneath what is not a folder");
      add({entry.root, above, S_IFDIR | 0755});
    }
    add(entry);
  }
  entries.clear();
  for (auto& one : all) entries.push_back(std::move(one.second));
}

void check_link_target(const std::string& key, const std::string& target) {
  if (target.empty() || target.size() >= PATH_MAX || contains(target, '\0'))
    throw Error(cat("it gave the symlink ", abridged(shown_path(key), 200), " a text that none can have"));
}

}  // namespace keepup::sync
