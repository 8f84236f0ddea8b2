// What several unit tests set up: scratch folders, profiles and mounts.
#pragma once

#include "base/files.h"
#include "base/random.h"
#include "plan/mount.h"
#include "profile/catalog.h"
#include "profile/keys.h"

namespace keepup {

// A temporary folder, removed on destruction.
class Scratch {
 public:
  Scratch() { make_folders(root_, 0700); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { remove_tree(root_); }

  std::string path(std::string_view name) const { return child_of(root_, name); }
  // Gives the file's path.
  std::string write(std::string_view name, std::string_view content) const {
    make_folders(parent_of(path(name)), 0700);
    write_file(path(name), content, 0700);
    return path(name);
  }

 private:
  std::string root_ = cat(temporary_folder(current_environment()), "/keepup-unit-", random_hex(6));
};

// Someone with a project in /home/me/project. None of it has to exist.
inline Caller made_up_caller(Environment environment = {}) {
  return {.environment = std::move(environment),
          .folders = {"/home/me", "/home/me/.config/keepup", "/home/me/.local/state/keepup"},
          .folder = "/home/me/project",
          .workspace = "/home/me/project"};
}

// A built-in profile, with `yaml` on top as a file of the user's.
inline Profile profile_of(const std::string& built_in, const std::string& yaml = {}) {
  const Caller caller = made_up_caller();
  Profile profile = merge_chain(profile_chain(built_in, "/", Layer::built_in, caller), caller);
  const Source source = parse_source("/mine.yaml", Layer::user, yaml);
  apply_file(profile, source, *source.root, caller);
  return profile;
}

inline Mount mount(const std::string& path, Access access, MountRole role) {
  return {HostPath(path), same_path_inside(path), access, role};
}

}  // namespace keepup
