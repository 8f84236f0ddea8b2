#include "git/index_watch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/units.h"
#include "digest/state_names.h"
#include "git/objects.h"

namespace keepup {
namespace {

// The ledger is open while a sandbox may write the index. It is stored as words with a NUL after each, since a path may
// hold any other byte.
struct Ledger {
  bool open = false;
  // While it is open: when it was opened, and the trusted entries and branch tips at that time.
  std::int64_t opened_ms = 0;
  std::set<std::string> trusted;
  Strings tips;
  // Once it is closed: the entries that sandboxes added, each with its content's id.
  GitIndex added;

  // An entry whose content has changed since the ledger closed was staged outside any sandbox, so it is trusted.
  bool trusts(const std::string& path, const std::string& object) const {
    if (open) return trusted.contains(path);
    const auto entry = added.find(path);
    return entry == added.end() || entry->second != object;
  }
};

std::string ledger_file(const std::string& folder) { return child_of(folder, "index-ledger"); }

Ledger read_ledger(const std::string& folder) {
  const auto text = read_file(ledger_file(folder), 64 * default_read_limit);
  if (!text) return {};
  const Strings words = split(*text, '\0');
  // A ledger that was cut short trusts nothing.
  if (words.empty() || words.back() != "end") return {.open = true};
  Ledger ledger;
  for (const std::string& word : words) {
    const std::size_t space = word.find(' ');
    const std::string kind = word.substr(0, space);
    const std::string rest = word.substr(space + 1);
    ledger.open = ledger.open || kind == "open";
    if (kind == "open") ledger.opened_ms = parse_integer(rest).value_or(0);
    if (kind == "trusted") ledger.trusted.insert(rest);
    if (kind == "tip") ledger.tips.push_back(rest);
    if (kind == "added") ledger.added[rest.substr(rest.find(' ') + 1)] = rest.substr(0, rest.find(' '));
  }
  return ledger;
}

void write_ledger(const std::string& folder, const Ledger& ledger) {
  if (!ledger.open && ledger.added.empty()) return remove_tree(ledger_file(folder));
  std::string text = ledger.open ? cat("open ", ledger.opened_ms, '\0') : "";
  for (const std::string& path : ledger.trusted) text += cat("trusted ", path, '\0');
  for (const std::string& tip : ledger.tips) text += cat("tip ", tip, '\0');
  for (const auto& [path, object] : ledger.added) text += cat("added ", object, ' ', path, '\0');
  replace_file(ledger_file(folder), cat(text, "end"));
}

Fd locked(const std::string& path, int kind) {
  Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file || TEMP_FAILURE_RETRY(flock(file.get(), kind)) != 0) throw system_error(cat("cannot lock ", path));
  return file;
}

GitIndex sensitive_entries(const std::string& work_tree, const GitLayout& layout, Strings paths) {
  std::erase_if(paths,
                [&](const std::string& path) { return !is_within(path, work_tree) || base_name(path) == ".git"; });
  const std::set<std::string> named(paths.begin(), paths.end());
  paths.push_back(child_of(work_tree, "**/.env*"));
  GitIndex entries = tracked_files(work_tree, layout, paths);
  std::erase_if(entries, [&](const auto& entry) {
    const std::string& path = entry.first;
    const bool may_be_secret = is_dotenv_name(base_name(path)) && !is_dotenv_template(path);
    return parent_of(path) != work_tree && !may_be_secret && !is_under_any(path, named);
  });
  return entries;
}

// True for a new file that an existing branch tracks. `git switch` brings such files in, and could not remove them
// again if they were made read-only.
bool came_with_a_branch(const Ledger& ledger, const std::string& path, const std::string& object,
                        const std::string& work_tree, const GitLayout& layout) {
  constexpr std::int64_t clock_grain_ms = 20;
  const auto file = best_effort::file_info(path);
  return file && file->born_ns / 1'000'000 >= ledger.opened_ms - clock_grain_ms &&
         is_in_commits(ledger.tips, path, object, work_tree, layout);
}

}  // namespace

bool is_dotenv_name(std::string_view name) { return name == ".env" || name.starts_with(".env."); }

bool is_dotenv_template(std::string_view path) {
  return std::ranges::any_of(std::array{".example", ".sample", ".template", ".dist"},
                             [&](const char* ending) { return path.ends_with(ending); });
}

GitIndex trusted_index(const std::string& work_tree, const GitLayout& layout, const Strings& protected_paths,
                       const Caller& caller) {
  try {
    // The ledger may open or close while the index is read, so an entry has to be trusted both before and after.
    const std::string folder = project_folder(caller.folders, work_tree);
    const Ledger before = read_ledger(folder);
    GitIndex index = sensitive_entries(work_tree, layout, protected_paths);
    const Ledger after = read_ledger(folder);
    std::erase_if(index, [&](const auto& entry) {
      return !before.trusts(entry.first, entry.second) || !after.trusts(entry.first, entry.second);
    });
    return index;
  } catch (const Error&) {
    return {};
  }
}

Strings added_by_sandboxes(const Caller& caller) {
  Strings paths;
  for (const auto& entry : read_ledger(project_folder(caller)).added) paths.push_back(entry.first);
  return paths;
}

std::string index_ledger_path(const Caller& caller) { return ledger_file(project_folder(caller)); }

IndexWatch::IndexWatch(std::string work_tree, Strings protected_paths, const Caller& caller)
    : work_tree_(std::move(work_tree)),
      paths_(std::move(protected_paths)),
      folder_(project_folder(caller.folders, work_tree_)) {
  make_folders(folder_, 0700);
  const Fd turn = locked(child_of(folder_, "index-ledger-lock"), LOCK_EX);
  watching_ = locked(child_of(folder_, "index-watchers-lock"), LOCK_SH);
  const GitLayout layout = git_layout(work_tree_);
  try {
    seen_ = sensitive_entries(work_tree_, layout, paths_);
  } catch (const Error&) {
    seen_.clear();  // A broken index may be rebuilt from inside. Nothing in the new one is trusted.
  }
  const Ledger old = read_ledger(folder_);
  if (old.open) return;
  Ledger ledger{.open = true, .opened_ms = now_ms(), .tips = branch_tips(work_tree_, layout)};
  for (const auto& [path, object] : seen_) {
    if (old.trusts(path, object)) ledger.trusted.insert(path);
  }
  write_ledger(folder_, ledger);
}

IndexWatch::~IndexWatch() {
  try {
    close();
  } catch (const Error&) {
    return;  // The ledger stays open, so new entries stay distrusted.
  }
}

void IndexWatch::close() {
  constexpr std::size_t most_looked_up = 200;
  const Fd turn = locked(child_of(folder_, "index-ledger-lock"), LOCK_EX);
  const bool is_last = flock(watching_.get(), LOCK_EX | LOCK_NB) == 0;
  watching_.reset();
  if (!is_last) return;
  Ledger old = read_ledger(folder_);
  old.open = true;  // even if the file has been deleted
  const GitLayout layout = git_layout(work_tree_);
  Ledger ledger;
  std::size_t looked_up = 0;
  for (const auto& [path, object] : sensitive_entries(work_tree_, layout, paths_)) {
    if (old.trusts(path, object)) continue;
    if (is_dotenv_name(base_name(path)) || ++looked_up > most_looked_up ||
        !came_with_a_branch(old, path, object, work_tree_, layout))
      ledger.added[path] = object;
  }
  write_ledger(folder_, ledger);
}

Strings IndexWatch::take_added() {
  const GitIndex before = std::exchange(seen_, sensitive_entries(work_tree_, git_layout(work_tree_), paths_));
  Strings added;
  for (const auto& entry : seen_) {
    if (!before.contains(entry.first)) added.push_back(entry.first);
  }
  return added;
}

}  // namespace keepup
