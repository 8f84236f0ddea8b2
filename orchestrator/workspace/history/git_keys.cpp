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

}  // namespace keepup
