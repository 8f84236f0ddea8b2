#include "host/deep_search.h"

#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"

namespace keepup {
namespace {

constexpr std::size_t most_searched = 2'000'000;

// One walk of one folder serves all the patterns that start there.
class DeepSearch {
 public:
  DeepSearch(const Strings& patterns, std::map<std::string, Strings>& found) : patterns_(patterns), found_(found) {}

  void walk(const std::string& start) {
    Strings folders;
    if (!is_out_of_reach(start) && is_folder(start)) folders.push_back(start);
    while (!folders.empty()) {
      const std::string folder = std::move(folders.back());
      folders.pop_back();
      read_folder(folder, folders);
    }
  }

 private:
  void read_folder(const std::string& folder, Strings& folders) {
    std::error_code error;
    std::error_code ignored;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (++searched_ > most_searched)
        throw Error(cat("hide: '", patterns_.front(), "' has more than ", most_searched, " files to search"),
                    "start it at a narrower folder");
      if (!take(entry->path().native()) && !entry->is_symlink(ignored) && entry->is_directory(ignored))
        folders.push_back(entry->path());
    }
    // A folder that the user cannot enter is closed to the command too, so nothing in it needs hiding.
    if (error && error != std::errc::no_such_file_or_directory && !is_out_of_reach(child_of(folder, "name")))
      throw Error(cat("hide: cannot search ", folder, " for '", patterns_.front(), "': ", error.message()),
                  "make the folder readable, or remove it");
  }

  // True when the path is matched, and with it all that it holds.
  bool take(const std::string& path) {
    const auto last_name = [](std::string_view text) { return text.substr(text.rfind('/') + 1); };
    const auto match = std::ranges::find_if(patterns_, [&](const std::string& pattern) {
      return glob_match(last_name(pattern), last_name(path)) && path_match(pattern, path);
    });
    if (match != patterns_.end()) found_[*match].push_back(path);
    return match != patterns_.end();
  }

  const Strings& patterns_;
  std::map<std::string, Strings>& found_;
  std::size_t searched_ = 0;
};

}  // namespace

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
  for (const auto& [start, wanted] : by_start) DeepSearch(wanted, found).walk(start);
  // The order of a folder's entries can change while its files do not, and a plan should not.
  for (auto& entry : found) std::ranges::sort(entry.second);
  return found;
}

}  // namespace keepup
