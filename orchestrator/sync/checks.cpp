#include "sync/checks.h"

#include <climits>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "tree/file_state.h"

namespace keepup::sync {

void EntryChecker::check(Entry& entry) {
  const std::string& key = entry.key;
  const auto fail = [&](const char* why) {
    throw Error(cat("it named '", abridged(shown_path(key), 200), "', ", why));
  };
  if (++count_ > most_entries || (key_bytes_ += key.size()) > most_key_bytes)
    throw Error(cat("it has changed more than ", most_entries, " files, or their paths take more than 64M"));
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

void check_link_target(const std::string& key, const std::string& target) {
  if (target.empty() || target.size() >= PATH_MAX || contains(target, '\0'))
    throw Error(cat("it gave the symlink ", abridged(shown_path(key), 200), " a text that none can have"));
}

}  // namespace keepup::sync
