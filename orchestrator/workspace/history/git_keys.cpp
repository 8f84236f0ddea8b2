#include "workspace/history/git_keys.h"

#include "base/path.h"

namespace keepup {

GitKey::GitKey(const std::string& key, const std::string& main_git) {
  if (is_within(key, main_git)) {
    folder = main_git;
  } else if (const std::size_t start = key.find("/.git/"); start != std::string::npos) {
    folder = key.substr(0, key.find('/', start + 1));
  } else if (key.ends_with("/.git")) {
    folder = key;
  }
  if (!folder.empty() && key != folder) name = key.substr(folder.size() + 1);
}

std::string GitKey::inner_folder() const {
  const std::size_t length = name.size() - innermost_git_name(name).size();
  return length == 0 ? folder : child_of(folder, name.substr(0, length - 1));
}

bool GitKey::holds_refs() const {
  const std::string_view inner = innermost_git_name(name);
  return (inner == "packed-refs" || inner.starts_with("refs/")) && is(GitFileRole::state);
}

}  // namespace keepup
