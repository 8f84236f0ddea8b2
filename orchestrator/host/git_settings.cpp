#include "host/git_settings.h"

#include "base/path.h"
#include "git/config_sources.h"
#include "git/portable_settings.h"
#include "git/programs.h"

namespace keepup {
namespace {

class Copier {
 public:
  Copier(Borrower& borrower, PackageFinder& packages) : borrower_(borrower), packages_(packages) {}

  void copy_all() {
    const std::string folder = child_of(borrower_.folder_from("XDG_CONFIG_HOME", ".config"), "git");
    borrower_.found.ignores[child_of(inside_, "ignore")] = borrower_.read_settings(child_of(folder, "ignore"));
    if (std::string text = borrower_.read_settings(child_of(folder, "attributes")); !text.empty())
      borrower_.found.files[child_of(inside_, "attributes")] = std::move(text);
    std::string text;
    for (const std::string& file : users_git_files(borrower_.caller)) text += copy_file(file);
    text += copy_settings(git_settings_from(borrower_.caller.environment), borrower_.caller.folder);
    borrower_.found.files[child_of(borrower_.request.private_home, ".gitconfig")] = text + sandbox_git_settings;
  }

 private:
  std::string located(const std::string& path, const std::string& base) const {
    return expand_path(path, base, borrower_.caller.folders.home);
  }

  std::string new_name() { return cat(inside_, "/copy-", ++copies_); }

  std::string copy_file(const std::string& file) {
    const std::string text = borrower_.read_settings(file);
    return text.empty() ? "" : copy_settings(git_settings_of(text, file), parent_of(file));
  }

  std::string copy_settings(const std::vector<GitSetting>& settings, const std::string& folder) {
    std::string text;
    for (GitSetting setting : settings) {
      const bool has_agent = borrower_.request.ssh_agent;
      if (concerns_credentials(setting) || needs_the_host(setting) || (turns_to_ssh(setting) && !has_agent)) continue;
      // A push's certificate is never signed.
      if (const auto signs = asks_for_signing(setting); signs && (!has_agent || setting.key == "push.gpgsign")) {
        borrower_.found.git_signs = borrower_.found.git_signs || (*signs && !has_agent);
        continue;
      }
      if (is_git_include(setting)) {
        copy_include(setting, folder);
      } else if (names_a_data_file(setting)) {
        copy_named_file(setting);
      } else {
        borrow_programs(setting);
      }
      text += git_config_lines(setting);
    }
    return text;
  }

  // An included file in the workspace or another writable folder is visible inside already, so it is not copied.
  void copy_include(GitSetting& setting, const std::string& folder) {
    constexpr std::size_t most_includes = 256;
    for (const char* relative : {"includeif.gitdir:./", "includeif.gitdir/i:./"}) {
      if (setting.key.starts_with(relative)) setting.key.replace(setting.key.find(":./") + 1, 1, folder);
    }
    const std::string file = setting.value = located(setting.value, folder);
    if (borrower_.is_writable(file) || includes_.size() >= most_includes) return;
    const auto [entry, is_new] = includes_.try_emplace(file, new_name());
    setting.value = entry->second;
    if (is_new) borrower_.found.files[setting.value] = copy_file(file);
  }

  // A relative path names a file in each work tree, so it is left as it is.
  void copy_named_file(GitSetting& setting) {
    if (!setting.value.starts_with('/') && !setting.value.starts_with("~/")) return;
    const std::string file = located(setting.value, "/");
    if (setting.key.ends_with("sslcainfo")) borrower_.found.git_authorities.push_back(file);
    if (borrower_.is_writable(file)) return;
    const std::string text = borrower_.read_settings(file);
    if (has_text(text, "PRIVATE KEY-----")) return;
    auto& copies = setting.key == "core.excludesfile" ? borrower_.found.ignores : borrower_.found.files;
    copies[setting.value = new_name()] = text;
  }

  void borrow_programs(GitSetting& setting) {
    for (const std::string& word : paths_run_by(setting, [](const std::string& /*word*/) { return false; })) {
      if (!word.starts_with('/') && !word.starts_with("~/")) continue;
      const std::string path = located(word, "/");
      if (setting.key != "core.hookspath" && setting.key != "init.templatedir") {
        packages_.add_program(path);
        continue;
      }
      const std::string folder = borrower_.mount_route(path);
      if (folder.empty()) continue;
      setting.value = folder;
      for (const std::string& name : borrower_.disk.list(folder)) packages_.add_program(child_of(folder, name));
    }
  }

  Borrower& borrower_;
  PackageFinder& packages_;
  const std::string inside_ = child_of(borrower_.request.private_home, ".config/git");
  std::map<std::string, std::string> includes_;  // each file, and its copy
  int copies_ = 0;
};

}  // namespace

void carry_git_settings(Borrower& borrower, PackageFinder& packages) { Copier(borrower, packages).copy_all(); }

}  // namespace keepup
