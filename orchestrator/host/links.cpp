#include "host/links.h"

#include <deque>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "digest/state_names.h"

namespace keepup {
namespace {

std::string notes_folder(const Caller& caller) { return child_of(project_folder(caller), "links"); }

// Counts down the names that are still to be found for each file.
class NameSearch {
 public:
  explicit NameSearch(const Strings& files) {
    for (const std::string& path : files) {
      const auto info = file_info(path);
      if (!info || !info->is_regular() || info->links < 2 || !known_.insert(path).second) continue;
      const auto entry = missing_.try_emplace({info->device, info->inode}, Missing{path, info->links}).first;
      if (--entry->second.count == 0) missing_.erase(entry);
    }
  }

  Strings run(const Strings& roots, Strings& warnings) {
    std::deque<std::string> folders(roots.begin(), roots.end());
    for (; !missing_.empty() && !folders.empty() && entries_ < most_entries; folders.pop_front()) {
      try {
        if (is_folder(folders.front())) look_in(folders.front(), folders);
      } catch (const Error&) {
        // What another user keeps closed is closed to the command too.
        if (!is_out_of_reach(child_of(folders.front(), "any"))) throw;
      }
    }
    if (folders.empty()) return found_;
    for (const auto& entry : missing_) {
      warnings.push_back(cat(entry.second.path, " has a second name that was not found among ", most_entries,
                             " files; if that name is mounted, it is not fenced"));
    }
    return found_;
  }

 private:
  static constexpr std::size_t most_entries = 200'000;
  struct Missing {
    std::string path;
    std::uint32_t count;
  };

  void look_in(const std::string& folder, std::deque<std::string>& folders) {
    for (const std::string& name : list_folder(folder)) {
      ++entries_;
      const std::string path = child_of(folder, name);
      const FileInfo info = file_info(path).value_or(FileInfo{});
      if (info.is_folder()) folders.push_back(path);
      const auto entry = missing_.find({info.device, info.inode});
      if (entry == missing_.end() || !known_.insert(path).second) continue;
      found_.push_back(path);
      if (--entry->second.count == 0) missing_.erase(entry);
    }
  }

  std::map<std::pair<std::uint64_t, std::uint64_t>, Missing> missing_;
  std::set<std::string> known_;
  std::size_t entries_ = 0;
  Strings found_;
};

}  // namespace

bool FencedLink::is_intact() const { return best_effort::real_path(named) == real; }

LinkNote::LinkNote(std::vector<FencedLink> links, const Caller& caller, const std::string& sandbox)
    : links_(std::move(links)) {
  if (links_.empty()) return;
  file_ = child_of(notes_folder(caller), sandbox);
  std::string text;
  for (const FencedLink& link : links_)
    text += cat(link.hidden ? "hidden" : "read-only", '\0', link.named, '\0', link.real, '\0');
  make_folders(parent_of(file_), 0700);
  replace_file(file_, text);
}

LinkNote::~LinkNote() {
  if (!file_.empty() && std::ranges::all_of(links_, &FencedLink::is_intact)) remove_tree(file_);
}

std::vector<FencedLink> broken_links(const Caller& caller) {
  std::vector<FencedLink> broken;
  for (const std::string& name : list_folder(notes_folder(caller))) {
    const std::string note = child_of(notes_folder(caller), name);
    const Strings words = split(read_file(note, 16 * default_read_limit).value_or(""), '\0');
    for (std::size_t i = 0; i + 2 < words.size(); i += 3) {
      FencedLink link{words[i] == "hidden", words[i + 1], words[i + 2], note};
      if (!link.is_intact() && exists(link.real)) broken.push_back(std::move(link));
    }
  }
  return broken;
}

Strings other_names(const Strings& files, const Strings& roots, Strings& warnings) {
  return NameSearch(files).run(roots, warnings);
}

}  // namespace keepup
