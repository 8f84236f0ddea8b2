#include "git/objects.h"

#include "base/file_memo.h"
#include "base/path.h"
#include "git/run_git.h"

namespace keepup {

Strings branch_tips(const std::string& work_tree, const GitLayout& layout) {
  if (layout.own.empty()) return {};
  Strings tips = split(output_or_nothing(run_git_in(work_tree, layout.own,
                                                    {"for-each-ref", "--count=1000", "--format=%(objectname)",
                                                     "refs/heads", "refs/remotes", "refs/tags"})),
                       '\n');
  drop_repeats(tips);
  return tips;
}

bool is_in_commits(const Strings& commits, const std::string& path, const std::string& object,
                   const std::string& work_tree, const GitLayout& layout) {
  if (commits.empty() || contains(path, '\n')) return false;
  std::string names;
  for (const std::string& commit : commits) names += cat(commit, ':', relative_to(path, work_tree), '\n');
  const auto found = run_git_in(work_tree, layout.own, {"cat-file", "--batch-check=%(objectname)"}, names);
  return contains(split(output_or_nothing(found), '\n'), object);
}

bool holds_a_commit(const std::string& objects, const Strings& commits, const std::string& work_tree,
                    const GitLayout& layout) {
  const auto found = run_git_in(work_tree, layout.own, {"cat-file", "--batch-check=%(objecttype)"},
                                cat(join(commits, "\n"), '\n'), {{"GIT_OBJECT_DIRECTORY", objects}});
  return contains(split(output_or_nothing(found), '\n'), "commit");
}

std::string git_object_of(const std::string& path, const std::string& work_tree, const GitLayout& layout) {
  static FileMemo<std::string> memo;
  return memo.get(path, {path}, [&] {
    return std::string(
        trim(output_or_nothing(run_git_in(work_tree, layout.own, {"hash-object", "--no-filters", "--", path}))));
  });
}

std::string first_commit(const std::string& work_tree, const GitLayout& layout) {
  if (layout.own.empty() || exists(child_of(layout.common, "shallow"))) return {};
  static FileMemo<std::string> memo;
  return memo.get(work_tree, {layout.own}, [&] {
    return std::string(trim(output_or_nothing(
        run_git_in(work_tree, layout.own, {"rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"}))));
  });
}

}  // namespace keepup
