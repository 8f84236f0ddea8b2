#include "backend/build_context.h"

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "engine/tar.h"

namespace keepup {
namespace {

constexpr std::size_t largest_context = std::size_t{256} << 20U;

class Packer {
 public:
  Packer(const std::string& dockerfile, const Strings& hidden)
      : root_(real_path_so_far(parent_of(dockerfile))), dockerfile_(base_name(dockerfile)), hidden_(hidden) {
    for (const std::string& line : split(read_file(child_of(root_, ".dockerignore")).value_or(""), '\n')) {
      const std::string_view pattern = trim(line);
      if (pattern.empty() || pattern.starts_with('#')) continue;
      const bool exception = pattern.starts_with('!');
      ignored_.emplace_back(absolute_path(pattern.substr(exception ? 1 : 0), "/"), !exception);
    }
  }

  std::string pack() {
    tar_.add_file(dockerfile_, read_file(child_of(root_, dockerfile_)).value_or(""), 0644);
    add_folder(root_);
    return tar_.finish();
  }

 private:
  // The last pattern that matches decides.
  bool is_ignored(const std::string& name) const {
    const auto last = std::find_if(ignored_.rbegin(), ignored_.rend(),
                                   [&](const auto& rule) { return path_match(rule.first, name); });
    return last != ignored_.rend() && last->second;
  }

  void add_folder(const std::string& folder) {
    const bool has_exceptions = std::ranges::any_of(ignored_, [](const auto& rule) { return !rule.second; });
    for (const std::string& entry : list_folder(folder)) {
      const std::string path = child_of(folder, entry);
      const std::string name = relative_to(path, root_);
      const FileInfo info = file_info(path).value_or(FileInfo{});
      if (name == dockerfile_ || contains(hidden_, path)) continue;
      const bool ignored = is_ignored(name);
      if (!ignored) add_entry(path, name, info);
      if (info.is_folder() && (!ignored || has_exceptions)) add_folder(path);
    }
  }

  void add_entry(const std::string& path, const std::string& name, const FileInfo& info) {
    if (tar_.size() + info.size > largest_context) {
      throw Error(cat("the build context ", root_, " is larger than 256M"),
                  "move the Dockerfile to a folder of its own, or add a .dockerignore");
    }
    if (info.is_folder()) tar_.add_folder(name, info.mode & 0777U);
    if (info.is_symlink()) tar_.add_symlink(name, read_link(path).value_or(""));
    if (info.is_regular()) tar_.add_file(name, read_file(path, largest_context).value_or(""), info.mode & 0777U);
  }

  std::string root_;
  std::string dockerfile_;
  const Strings& hidden_;
  std::vector<std::pair<std::string, bool>> ignored_;
  TarWriter tar_;
};

}  // namespace

std::string build_context(const std::string& dockerfile, const Strings& hidden_paths) {
  return Packer(dockerfile, hidden_paths).pack();
}

}  // namespace keepup
