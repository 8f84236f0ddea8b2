#include "workspace/history/merge.h"

#include <map>

#include "base/fd.h"
#include "base/files.h"
#include "base/scope_exit.h"
#include "workspace/history/libgit2.h"

namespace keepup {
namespace {

git_merge_file_input merge_input(const std::string& content) {
  return {.version = GIT_MERGE_FILE_INPUT_VERSION, .ptr = content.data(), .size = content.size()};
}

// The entries of one index, by path. A path in conflict has several.
class IndexEntries {
 public:
  using Stages = std::vector<const git_index_entry*>;

  explicit IndexEntries(const std::string& content)
      : index_(libgit2::try_make(git_index_free, git_index_open, proc_path(memory_file(content).get()).c_str())) {
    for (std::size_t i = 0; index_ && i < git_index_entrycount(index_.get()); ++i) {
      const git_index_entry* entry = git_index_get_byindex(index_.get(), i);
      by_path_[entry->path].push_back(entry);
    }
  }

  bool is_readable() const { return index_ != nullptr; }
  const std::map<std::string_view, Stages>& all() const { return by_path_; }
  const Stages& at(std::string_view path) const {
    static const Stages none;
    const auto found = by_path_.find(path);
    return found == by_path_.end() ? none : found->second;
  }

  bool agrees_on(std::string_view path, const IndexEntries& other) const {
    return std::ranges::equal(at(path), other.at(path), [](const git_index_entry* one, const git_index_entry* two) {
      return one->mode == two->mode && one->flags == two->flags && one->flags_extended == two->flags_extended &&
             git_oid_equal(&one->id, &two->id) != 0;
    });
  }

  std::set<std::string_view> paths_that_differ(const IndexEntries& other) const {
    std::set<std::string_view> paths;
    for (const IndexEntries* side : {this, &other}) {
      for (const auto& entry : side->by_path_) {
        if (!agrees_on(entry.first, other)) paths.insert(entry.first);
      }
    }
    return paths;
  }

 private:
  libgit2::Owned<git_index> index_;
  std::map<std::string_view, Stages> by_path_;
};

}  // namespace

std::optional<std::string> merge_text(const MergeSides& sides) {
  libgit2::start();
  const std::array inputs{merge_input(sides.base), merge_input(sides.ours), merge_input(sides.theirs)};
  git_merge_file_result result{};
  const ScopeExit release([&] { git_merge_file_result_free(&result); });
  if (git_merge_file(&result, inputs.data(), &inputs[1], &inputs[2], nullptr) < 0 || result.automergeable == 0)
    return std::nullopt;
  return std::string(result.ptr, result.ptr + result.len);
}

bool same_git_entries(const std::string& one, const std::string& other) {
  if (one.size() < 12 || other.size() < 12 || one.compare(8, 4, other, 8, 4) != 0) return false;  // the count
  const IndexEntries first(one);
  const IndexEntries second(other);
  return first.is_readable() && second.is_readable() && first.paths_that_differ(second).empty();
}

Strings blobs_in_git_index(const std::string& content) {
  const IndexEntries entries(content);
  Strings names;
  for (const auto& [path, stages] : entries.all()) {
    for (const git_index_entry* entry : stages) {
      if (entry->mode != GIT_FILEMODE_COMMIT && (entry->flags_extended & GIT_INDEX_ENTRY_INTENT_TO_ADD) == 0)
        names.emplace_back(git_oid_tostr_s(&entry->id));
    }
  }
  return names;
}

std::optional<std::string> merge_git_index(const MergeSides& sides, const std::string& scratch) {
  const IndexEntries base(sides.base);
  const IndexEntries ours(sides.ours);
  if (!base.is_readable() || !ours.is_readable() || base.paths_that_differ(ours).empty()) return sides.theirs;
  const IndexEntries theirs(sides.theirs);
  if (!theirs.is_readable()) return std::nullopt;

  remove_tree(cat(scratch, ".lock"));
  write_file(scratch, sides.ours, 0600);
  const ScopeExit remove([&] { remove_tree(scratch); });
  const auto merged = libgit2::make(git_index_free, git_index_open, scratch.c_str());
  for (const std::string_view path : base.paths_that_differ(theirs)) {
    if (ours.agrees_on(path, theirs)) continue;
    if (!ours.agrees_on(path, base)) return std::nullopt;
    for (const git_index_entry* entry : ours.at(path))
      libgit2::check(git_index_remove(merged.get(), entry->path, git_index_entry_stage(entry)));
    for (const git_index_entry* entry : theirs.at(path)) {
      // With no times, git has to read the file to tell whether it is as the entry says.
      git_index_entry timeless = *entry;
      timeless.ctime = timeless.mtime = {};
      libgit2::check(git_index_add(merged.get(), &timeless));
    }
  }
  libgit2::check(git_index_write(merged.get()));
  return read_file(scratch, sides.ours.size() + sides.theirs.size() + default_read_limit);
}

}  // namespace keepup
