#include "profile/host/toolchain.h"

#include "base/files.h"
#include "base/path.h"
#include "profile/host/memo.h"

namespace keepup {
namespace {

class Finder {
 public:
  Finder(const Site& site, const Strings& off_limits) : site_(site), off_limits_(off_limits) {}

  Toolchain find() {
    for (const std::string& path : recipe_["system"].texts()) {
      if (const auto target = best_effort::read_link(path)) {
        found_.links[path] = *target;
      } else {
        borrow(path);
      }
    }
    borrow_etc();
    for (const std::string& entry : split(variable(site_.environment, "PATH"), ':')) {
      if (entry.starts_with('/')) borrow_path_entry(absolute_path(entry, "/"));
    }
    if (const std::string java = variable(site_.environment, "JAVA_HOME"); java.starts_with('/') && is_visible(java)) {
      found_.variables["JAVA_HOME"] = java;
    }
    return std::move(found_);
  }

 private:
  bool is_visible(const std::string& path) const {
    const auto holds = [&](const auto& entry) { return is_within(path, entry.first); };
    return std::ranges::any_of(found_.mounts, holds) || std::ranges::any_of(found_.links, holds);
  }

  bool borrow(const std::string& path) {
    if (is_visible(path)) return true;
    const auto real = best_effort::real_path(path);
    if (!real || *real == "/tmp" ||
        std::ranges::any_of(off_limits_, [&](const auto& own) { return is_within(own, *real); }))
      return false;
    found_.mounts[path] = *real;
    if (path.starts_with("/etc/")) return true;
    for (const yaml::Node* name : recipe_["credentials"].items()) {
      const std::string file = child_of(path, name->text());
      if (best_effort::file_info(file).value_or(FileInfo{}).is_regular()) found_.credentials.push_back(file);
    }
    return true;
  }

  void borrow_etc() {
    static FileMemo<Strings> listing;
    for (const std::string& name : recipe_["etc"].texts()) {
      if (!contains(name, '*')) {
        borrow(child_of("/etc", name));
        continue;
      }
      for (const std::string& entry : listing.get("", {"/etc"}, [] { return best_effort::list_folder("/etc"); })) {
        if (glob_match(name, entry)) borrow(child_of("/etc", entry));
      }
    }
    for (const std::string& name : recipe_["etc_copies"].texts()) found_.copies.push_back(child_of("/etc", name));
  }

  void borrow_path_entry(const std::string& entry) {
    if (is_visible(entry) || !best_effort::is_folder(entry) || site_.in_workspace(entry)) return;
    const std::string parent = parent_of(entry);
    for (std::string above = parent; above != "/"; above = parent_of(above)) {
      const yaml::Node& manager = recipe_["managers"][base_name(above)];
      if (manager.is_empty() || !borrow(above)) continue;
      found_.variables[manager.text()] = above;
      return keep_variable(replace_all(manager.text(), "_ROOT", "_VERSION"));
    }
    const auto marks_prefix = [&](const yaml::Node* marker) {
      return best_effort::exists(child_of(parent, marker->text()));
    };
    if (base_name(parent) != ".local" && std::ranges::any_of(recipe_["prefix_markers"].items(), marks_prefix))
      borrow(parent);
    borrow(entry);
    if (best_effort::exists(child_of(entry, "rustup"))) borrow_rustup(parent_of(parent));
    if (base_name(parent) == ".local") borrow_user_packages(parent);
  }

  // Only the proxies in cargo's folder are mounted: its credentials are beside them.
  void borrow_rustup(const std::string& home) {
    const std::string configured = variable(site_.environment, "RUSTUP_HOME");
    const std::string folder = configured.starts_with('/') ? absolute_path(configured, "/") : child_of(home, ".rustup");
    if (borrow(folder)) found_.variables["RUSTUP_HOME"] = folder;
    keep_variable("RUSTUP_TOOLCHAIN");
  }

  // The scripts in ~/.local/bin need what pip, pipx or uv installed with them.
  void borrow_user_packages(const std::string& local) {
    for (const char* name : {"lib", "pipx/venvs", "share/pipx/venvs", "share/uv/tools", "share/uv/python"})
      borrow(child_of(local, name));
  }

  void keep_variable(const std::string& name) {
    if (site_.environment.contains(name)) found_.variables.emplace(name, site_.environment.at(name));
  }

  const yaml::Node& recipe_ = *built_in_source("images/host.yaml").root;
  const Site& site_;
  const Strings& off_limits_;
  Toolchain found_;
};

}  // namespace

Toolchain find_toolchain(const Site& site, const Strings& off_limits) { return Finder(site, off_limits).find(); }

}  // namespace keepup
