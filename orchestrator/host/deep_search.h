// Searches a tree of folders for the files to hide: .env files, and the `hide` patterns that have `**` in them.
#pragma once

#include <functional>
#include <map>

#include "base/text.h"

namespace keepup {

enum class Finding { nothing, match, folder };  // only a `folder` is entered

struct FolderSearch {
  std::string name;  // for errors; two searches with one name must judge alike
  // It may look only at its arguments. A symlink is not a folder.
  std::function<Finding(const std::string& path, bool is_folder)> judge;
};

// The matches, sorted. A folder is read again only if it has changed since the last such search. Throws when one
// cannot be read, or there are too many files.
Strings search_folders(const std::string& start, const FolderSearch& search);

// The paths that each pattern with `**` matches now. Of a folder above the `mounted` ones, only those are searched.
std::map<std::string, Strings> search_deep(const Strings& patterns, const Strings& mounted);

}  // namespace keepup
