// Decides which of the host's files a sandbox may borrow (see read-only) so that the user's tools work inside it.
#pragma once

#include "base/caller.h"
#include "host/disk_view.h"
#include "host/toolchain.h"
#include "yaml/node.h"

namespace keepup {

// Builds a Toolchain one path at a time, and is the one place that decides whether a host path may be part of it.
class Borrower {
 public:
  Borrower(const Caller& for_caller, const ToolchainRequest& wanted, DiskView& view);

  // Mounts a real path, unless it is private or writable by a sandbox, or holds something private or off limits. True
  // if the path is then visible.
  bool mount(const std::string& real);
  // Mounts what a path leads to, and repeats the symlinks on the way. Gives the real path, or nothing.
  std::string mount_route(const std::string& path);
  void repeat_links(const DiskView::Route& route);
  void mask(const std::string& folder, std::string_view list);

  // True when the route's end, or a symlink on it, lies where a sandbox can write. Following such a route would let one
  // run choose which of the host's files the next can read.
  bool is_sandbox_controlled(const DiskView::Route& route) const;
  bool is_writable(const std::string& real) const;
  // True for the home folder and the like, whose parts belong to no one package.
  bool is_shared_folder(const std::string& real) const;
  // A settings file's content. Empty if it is missing, hidden or private, or a sandbox could have chosen it.
  std::string read_settings(const std::string& path);
  // The caller's variable as a folder, else `fallback` in the home folder.
  std::string folder_from(const std::string& name, std::string_view fallback) const;

  const Caller& caller;
  const ToolchainRequest& request;
  DiskView& disk;
  const yaml::Node& recipe;
  const std::string home;  // as a real path
  Toolchain found;

 private:
  bool is_private(const std::string& real) const;

  Strings private_;
};

}  // namespace keepup
