#include "profile/build_context.h"

#include "base/path.h"
#include "digest/digest.h"
#include "profile/dockerfile.h"

namespace keepup {
namespace {

class ContextLister {
 public:
  ContextLister(const std::string& root, const std::optional<Strings>& sources, const Strings& hidden)
      : root_(root), sources_(sources), hidden_(hidden) {
    for (const std::string& line : split(read_file(child_of(root_, ".dockerignore")).value_or(""), '\n')) {
      const std::string_view pattern = trim(line);
      if (pattern.empty() || pattern.starts_with('#')) continue;
      const bool exception = pattern.starts_with('!');
      ignored_.emplace_back(absolute_path(pattern.substr(exception ? 1 : 0), "/"), !exception);
    }
  }

  void add_folder(const std::string& folder) {
    const bool has_exceptions = std::ranges::any_of(ignored_, [](const auto& rule) { return !rule.second; });
    for (const std::string& entry : list_folder(folder)) {
      const std::string path = child_of(folder, entry);
      const std::string name = relative_to(path, root_);
      if (contains(hidden_, path) || !may_be_read(name)) continue;
      const FileInfo info = file_info(path).value_or(FileInfo{});
      const bool ignored = is_ignored(name);
      if (!ignored) add_entry({path, name, info});
      if (info.is_folder() && (!ignored || has_exceptions)) add_folder(path);
    }
  }

  std::vector<ContextEntry> entries;

 private:
  // The last pattern that matches decides.
  bool is_ignored(const std::string& name) const {
    const auto last = std::find_if(ignored_.rbegin(), ignored_.rend(),
                                   [&](const auto& rule) { return path_match(rule.first, name); });
    return last != ignored_.rend() && last->second;
  }

  // True also for a folder on the way to a source.
  bool may_be_read(const std::string& name) const {
    return !sources_ ||
           std::ranges::any_of(*sources_, [&](const std::string& pattern) { return may_reach(pattern, name); });
  }

  void add_entry(ContextEntry entry) {
    constexpr std::size_t header_size = 512;
    if ((size_ += header_size + (entry.info.is_folder() ? 0 : entry.info.size)) > largest_context) {
      throw Error(cat("the build context ", root_, " is larger than 256M"),
                  "move the Dockerfile to a folder of its own, or add a .dockerignore");
    }
    entries.push_back(std::move(entry));
  }

  const std::string& root_;
  const std::optional<Strings>& sources_;
  const Strings& hidden_;
  std::vector<std::pair<std::string, bool>> ignored_;
  std::size_t size_ = 0;
};

}  // namespace

std::string ContextEntry::content() const {
  if (info.is_symlink()) return read_link(path).value_or("");
  return info.is_regular() ? read_file(path, largest_context).value_or("") : "";
}

std::string context_folder(const Profile& profile) {
  return real_path_so_far(profile.build.context.empty() ? parent_of(profile.dockerfile) : profile.build.context);
}

std::vector<ContextEntry> list_context(const std::string& folder, const std::optional<Strings>& sources,
                                       const Strings& hidden_paths) {
  ContextLister lister(folder, sources, hidden_paths);
  lister.add_folder(folder);
  return std::move(lister.entries);
}

std::string executed_context_digest(const Profile& profile) {
  std::string listing;
  for (const ContextEntry& entry :
       list_context(context_folder(profile), executed_sources(dockerfile_text(profile)), {})) {
    if (!entry.info.is_folder())
      listing += cat(entry.name, '\0', entry.info.mode, ' ', sha256_hex(entry.content()), '\0');
  }
  return listing.empty() ? "" : sha256_hex(listing);
}

}  // namespace keepup
