#include "host/deep_search.h"

#include <filesystem>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/units.h"

namespace keepup {
namespace {

constexpr std::size_t most_searched = 2'000'000;

// What a search found in one folder.
struct SearchedFolder {
  FileInfo stamp;
  Strings matches;
  Strings folders;
  std::size_t entries = 0;
};
using SearchedFolders = std::unordered_map<std::string, std::shared_ptr<const SearchedFolder>>;

SearchedFolder search_one_folder(const std::string& folder, const FileInfo& stamp, const FolderSearch& search) {
  SearchedFolder found{stamp};
  std::error_code error;
  std::error_code ignored;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (++found.entries > most_searched) break;
    const Finding finding =
        search.judge(entry->path().native(), !entry->is_symlink(ignored) && entry->is_directory(ignored));
    if (finding != Finding::nothing)
      (finding == Finding::match ? found.matches : found.folders).push_back(entry->path());
  }
  // A folder that the user cannot enter is closed to the command too, so nothing in it needs hiding.
  if (error && error != std::errc::no_such_file_or_directory && !is_out_of_reach(child_of(folder, "name")))
    throw Error(cat("hide: cannot search ", folder, " for ", search.name, ": ", error.message()),
                "make the folder readable, or remove it");
  return found;
}

// Gives the folders as they are now, taking from `known` those that have not changed.
SearchedFolders walk_folders(const std::string& start, const FolderSearch& search, const SearchedFolders& known,
                             Strings& matches) {
  // A folder's time stamp has a coarse grain, so what was found is kept only once it has been still for a moment.
  const std::int64_t still_since_ns = (now_ms() - 2000) * 1'000'000;
  SearchedFolders kept;
  std::size_t searched = 0;
  for (Strings folders{start}; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    const FileInfo stamp = best_effort::file_info(folder).value_or(FileInfo{});
    const auto old = known.find(folder);
    const auto found = old != known.end() && old->second->stamp == stamp
                           ? old->second
                           : std::make_shared<const SearchedFolder>(search_one_folder(folder, stamp, search));
    if ((searched += found->entries) > most_searched)
      throw Error(cat("hide: ", start, " has more than ", most_searched, " files to search for ", search.name),
                  "start at a narrower folder");
    append_all(matches, found->matches);
    append_all(folders, found->folders);
    if (stamp.is_folder() && stamp.changed_ns < still_since_ns) kept[folder] = found;
  }
  return kept;
}

const std::string* first_match(const Strings& patterns, const std::string& path) {
  const auto last_name = [](std::string_view text) { return text.substr(text.rfind('/') + 1); };
  const auto match = std::ranges::find_if(patterns, [&](const std::string& pattern) {
    return glob_match(last_name(pattern), last_name(path)) && path_match(pattern, path);
  });
  return match == patterns.end() ? nullptr : &*match;
}

}  // namespace

Strings search_folders(const std::string& start, const FolderSearch& search) {
  constexpr std::size_t most_kept = 32;
  static std::mutex mutex;
  static std::map<std::string, SearchedFolders> searches;
  if (is_out_of_reach(start) || !is_folder(start)) return {};
  const std::string key = cat(start, '\0', search.name);
  std::unique_lock lock(mutex);
  const SearchedFolders known = std::exchange(searches[key], {});
  lock.unlock();
  Strings matches;
  SearchedFolders now = walk_folders(start, search, known, matches);
  // The order of a folder's entries can change while its files do not, and a plan should not.
  std::ranges::sort(matches);
  lock.lock();
  if (searches.size() > most_kept) searches.clear();
  searches[key] = std::move(now);
  return matches;
}

std::map<std::string, Strings> search_deep(const Strings& patterns, const Strings& mounted) {
  std::map<std::string, Strings> found;
  std::map<std::string, Strings> by_start;
  for (const std::string& pattern : patterns) {
    const std::string fixed = fixed_part(pattern);
    Strings starts = mounted;
    std::erase_if(starts, [&](const std::string& root) { return !is_within(root, fixed); });
    if (starts.empty() || is_beneath_any(fixed, mounted)) starts = {fixed};
    for (const std::string& start : starts) {
      if (path_match(pattern, start)) {
        found[pattern].push_back(start);
      } else {
        by_start[start].push_back(pattern);
      }
    }
  }
  // One walk of one folder serves all the patterns that start there. A matched folder is hidden with all that it holds.
  for (const auto& entry : by_start) {
    const auto judge = [&](const std::string& path, bool is_folder) {
      if (first_match(entry.second, path) != nullptr) return Finding::match;
      return is_folder ? Finding::folder : Finding::nothing;
    };
    for (std::string& path : search_folders(entry.first, {shell_line(entry.second), judge}))
      found[*first_match(entry.second, path)].push_back(std::move(path));
  }
  return found;
}

}  // namespace keepup
