#include "git/ignored.h"

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "git/index.h"
#include "git/run_git.h"

namespace keepup {
namespace {

// Each folder is given to git with a slash after it, since it may not exist. Git then also reports a pattern that
// merely matches the empty name after that slash, as `*` does, or a blank line in a file with CRLF line ends.
bool ignores_the_folder_itself(std::string_view pattern) {
  const Strings names = split(pattern, '/');
  return !pattern.starts_with('!') && !names.empty() && names.back().find_first_not_of('*') != std::string::npos;
}

Strings matched_folders(const std::string& work_tree, const GitLayout& layout, const Strings& folders,
                        const std::string& rules_tree) {
  std::string input;
  for (const std::string& folder : folders) {
    // Git gives up on them all at a path that leads through a symlink.
    const std::string name = relative_to(folder, work_tree);
    if (const std::string path = child_of(rules_tree, name); best_effort::real_path_so_far(path) == path)
      input += cat("./", name, '/', '\0');
  }
  const std::string output =
      output_or_nothing(run_git_in(rules_tree, layout.own, {"check-ignore", "--no-index", "-vz", "--stdin"}, input));
  // Each match is four fields: the file of rules, the line, the pattern and the path.
  Strings matched;
  std::array<std::string_view, 4> fields;
  for (std::size_t start = 0, count = 0, end = 0; (end = output.find('\0', start)) != std::string::npos;
       start = end + 1) {
    fields.at(count++ % fields.size()) = std::string_view(output).substr(start, end - start);
    if (count % fields.size() == 0 && ignores_the_folder_itself(fields[2]))
      matched.push_back(absolute_path(fields[3], work_tree));
  }
  return matched;
}

}  // namespace

std::set<std::string> ignored_folders(const std::string& work_tree, const Strings& folders,
                                      const std::string& rules_tree) {
  try {
    const GitLayout layout = git_layout(work_tree);
    if (layout.own.empty() || folders.empty()) return {};
    const Strings matched = matched_folders(work_tree, layout, folders, rules_tree);
    std::set<std::string> ignored(matched.begin(), matched.end());
    for (const auto& tracked : tracked_files(work_tree, layout, matched)) {
      for (std::string above = tracked.first; is_beneath(above, work_tree); above = parent_of(above))
        ignored.erase(above);
    }
    return ignored;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace keepup
