#include "backend/build_context.h"

#include "backend/context_sources.h"
#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "engine/tar.h"

namespace keepup {
namespace {

constexpr std::size_t largest_context = std::size_t{256} << 20U;

class Packer {
 public:
  Packer(const Profile& profile, const Strings& hidden)
      : root_(real_path_so_far(profile.build.context.empty() ? parent_of(profile.dockerfile) : profile.build.context)),
        text_(dockerfile_text(profile)),
        hidden_(hidden) {
    const std::string path = child_of(real_path_so_far(parent_of(profile.dockerfile)), base_name(profile.dockerfile));
    dockerfile_ = is_beneath(path, root_) ? relative_to(path, root_) : ".keepup.Dockerfile";
    if (!profile.build.context.empty()) sources_ = context_sources(text_);
    for (const std::string& line : split(read_file(child_of(root_, ".dockerignore")).value_or(""), '\n')) {
      const std::string_view pattern = trim(line);
      if (pattern.empty() || pattern.starts_with('#')) continue;
      const bool exception = pattern.starts_with('!');
      ignored_.emplace_back(absolute_path(pattern.substr(exception ? 1 : 0), "/"), !exception);
    }
  }

  BuildRequest pack(const BuildOptions& options) {
    tar_.add_file(dockerfile_, text_, 0644);
    add_folder(root_);
    return {dockerfile_, tar_.finish(), options.arguments, options.target};
  }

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

  void add_folder(const std::string& folder) {
    const bool has_exceptions = std::ranges::any_of(ignored_, [](const auto& rule) { return !rule.second; });
    for (const std::string& entry : list_folder(folder)) {
      const std::string path = child_of(folder, entry);
      const std::string name = relative_to(path, root_);
      const FileInfo info = file_info(path).value_or(FileInfo{});
      if (name == dockerfile_ || contains(hidden_, path) || !may_be_read(name)) continue;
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
  std::string text_;
  std::string dockerfile_;
  std::optional<Strings> sources_;
  const Strings& hidden_;
  std::vector<std::pair<std::string, bool>> ignored_;
  TarWriter tar_;
};

}  // namespace

BuildRequest build_request(const Profile& profile, const Strings& hidden_paths) {
  return Packer(profile, hidden_paths).pack(profile.build);
}

}  // namespace keepup
