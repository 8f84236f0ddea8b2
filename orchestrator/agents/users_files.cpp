#include "agents/users_files.h"

#include "base/path.h"
#include "base/units.h"
#include "digest/digest.h"
#include "git/index_watch.h"

namespace keepup::agents {
namespace {

constexpr std::size_t most_copied_files = 20'000;
constexpr std::uint64_t most_copied_bytes = std::uint64_t{256} << 20U;
constexpr int deepest_copied = 40;
constexpr std::size_t largest_settings = std::size_t{64} << 20U;

}  // namespace

std::string CopiedEntry::stamp() const {
  std::string text = source;
  for (const auto& [path, info] : files)
    text += info.is_folder() ? cat('\0', path) : cat('\0', path, ' ', info.inode, ' ', info.size, ' ', info.changed_ns);
  return sha256_hex(text);
}

UsersFiles::UsersFiles(const RecipeFolder& folder, const Caller& caller, const Fence& fence, Strings& warnings)
    : recipe_(folder), caller_(caller), fence_(fence), warnings_(warnings) {
  const std::string named = folder.on_host(caller);
  top_ = child_of(best_effort::real_path_so_far(parent_of(named)), base_name(named));
}

// People link these files to a repository of dotfiles. A link within that repository is not followed, since a sandbox
// working on it could have made one that leads to a secret.
std::string UsersFiles::resolve(const std::string& path) {
  Strings links;
  const std::string real = follow_links(path, &links);
  const auto foreign = std::ranges::find_if(links, [&](const std::string& link) {
    const bool is_users = is_within(link, top_) || is_within(path, link) || is_within(link, "/nix/store");
    return !is_users || is_within(link, caller_.workspace) || fence_.may_write(link);
  });
  if (foreign != links.end()) {
    add_unique(warnings_, cat(path, " is not copied in, as it leads through the symlink ", *foreign,
                              "; link it straight to its target"));
    return {};
  }
  const bool is_login = !recipe_.login.empty() && real == follow_links(child_of(top_, recipe_.login));
  return is_login || fence_.is_hidden(real) || is_within(top_, real) ? "" : real;
}

std::optional<std::string> UsersFiles::read(const std::string& path) {
  const std::string real = resolve(path);
  return real.empty() ? std::nullopt : read_file(real, largest_settings);
}

// False when a limit is reached. A symlink in a skill came with it, and is copied as it is, not followed.
bool UsersFiles::list_into(CopiedEntry& entry, const std::string& name, int depth) {
  const std::string path = name.empty() ? entry.source : child_of(entry.source, name);
  const FileInfo info = best_effort::file_info(path).value_or(FileInfo{});
  const std::string last = base_name(path);
  if ((!info.is_folder() && !info.is_regular() && !info.is_symlink()) || last == ".git" ||
      (is_dotenv_name(last) && !is_dotenv_template(last)) || fence_.is_hidden(path))
    return true;
  entry.files.emplace_back(name, info);
  if (++files_ > most_copied_files || (bytes_ += info.size) > most_copied_bytes || depth > deepest_copied) return false;
  return std::ranges::all_of(info.is_folder() ? best_effort::list_folder(path) : Strings{},
                             [&](const std::string& inner) {
                               return list_into(entry, name.empty() ? inner : child_of(name, inner), depth + 1);
                             });
}

void UsersFiles::add_entry(std::vector<CopiedEntry>& entries, const std::string& name) {
  CopiedEntry entry{name, resolve(child_of(top_, name))};
  if (entry.source.empty()) return;
  const auto before = std::pair(files_, bytes_);
  if (!list_into(entry, "", 0)) {
    std::tie(files_, bytes_) = before;
    warnings_.push_back(cat(child_of(top_, name), " is not copied in: that would pass ", most_copied_files,
                            " files or ", format_size(most_copied_bytes)));
  } else if (!entry.files.empty()) {
    entries.push_back(std::move(entry));
  }
}

std::vector<CopiedEntry> UsersFiles::entries() {
  std::vector<CopiedEntry> entries;
  for (const std::string& name : best_effort::list_folder(top_)) {
    const bool is_edited =
        name == recipe_.instructions || std::ranges::count(recipe_.settings, name, &RecipeSettings::name) > 0;
    if (is_edited || !matches_any(recipe_.copy, name)) continue;
    const std::string path = child_of(top_, name);
    if (!best_effort::is_folder(path)) add_entry(entries, name);
    for (const std::string& inner : best_effort::list_folder(path)) add_entry(entries, child_of(name, inner));
  }
  return entries;
}

}  // namespace keepup::agents
