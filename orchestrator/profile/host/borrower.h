#pragma once

#include "profile/host/disk_view.h"
#include "profile/host/toolchain.h"

namespace keepup {

// Builds a Toolchain one path at a time, and is the one place that decides whether a host path may be part of it.
class Borrower {
 public:
  Borrower(const Site& for_site, const ToolchainRequest& wanted, DiskView& view);

  // Mounts a real path, unless it is private, a sandbox's to write, or holds what is. True if it is then visible.
  bool mount(const std::string& real);
  // Mounts what a path leads to, and repeats the symlinks on the way. Gives the real path, or nothing.
  std::string mount_route(const std::string& path);
  void repeat_links(const DiskView::Route& route);
  void mask(const std::string& folder, std::string_view list);

  // True when a sandbox could have made the route lead where it does.
  bool is_steered(const DiskView::Route& route) const;
  bool is_writable(const std::string& real) const;
  // True for the home folder and the like, whose parts belong to no one package.
  bool is_shared_folder(const std::string& real) const;
  // A settings file's content. Empty if it is missing, hidden or private, or a sandbox could have chosen it.
  std::string read_settings(const std::string& path);
  // The caller's variable as a folder, else `fallback` in the home folder.
  std::string folder_from(const std::string& name, std::string_view fallback) const;

  const Site& site;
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
