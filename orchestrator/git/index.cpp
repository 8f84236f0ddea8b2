#include "git/index.h"

#include "base/file_memo.h"
#include "base/path.h"
#include "git/run_git.h"

namespace keepup {
namespace {

// Each line is a mode, an object, a stage, a tab and a path.
Strings index_lines(const std::string& work_tree, const std::string& git_folder, const Strings& pathspecs) {
  Strings arguments{"ls-files", "-z", "--stage", "--"};
  arguments.insert(arguments.end(), pathspecs.begin(), pathspecs.end());
  return split(output_about(child_of(git_folder, "index"), run_git_in(work_tree, git_folder, arguments)), '\0');
}

std::string path_in(const std::string& index_line, const std::string& work_tree) {
  return absolute_path(index_line.substr(index_line.find('\t') + 1), work_tree);
}

}  // namespace

GitIndex tracked_files(const std::string& work_tree, const GitLayout& layout, const Strings& paths) {
  constexpr std::size_t most_pathspecs = 200;
  if (layout.own.empty() || paths.empty()) return {};
  static FileMemo<GitIndex> memo;
  return memo.get(cat(work_tree, '\n', join(paths, "\n")), {child_of(layout.own, "index")}, [&] {
    Strings pathspecs;
    for (const std::string& path : paths)
      pathspecs.push_back(cat(path.ends_with('*') ? ":(glob)" : ":(literal)", relative_to(path, work_tree)));
    // Git tries each pathspec on each entry, so past a point it is quicker to take them all and choose here.
    const bool takes_all = paths.size() > most_pathspecs;
    const std::set<std::string> wanted(paths.begin(), paths.end());
    const auto is_wanted = [&](const std::string& path) {
      return is_under_any(path, wanted) || (paths.back().ends_with('*') && path_match(paths.back(), path));
    };
    GitIndex index;
    for (const std::string& line : index_lines(work_tree, layout.own, takes_all ? Strings{} : pathspecs)) {
      const std::string path = path_in(line, work_tree);
      if (!takes_all || is_wanted(path)) index[path] = split(line, ' ').at(1);
    }
    return index;
  });
}

Strings gitlinks(const std::string& work_tree, const std::string& git_folder) {
  const std::string index = child_of(git_folder, "index");
  if (git_folder.empty() || !exists(index)) return {};
  static FileMemo<Strings> memo;
  return memo.get(work_tree, {index}, [&] {
    Strings paths;
    for (const std::string& line : index_lines(work_tree, git_folder, {})) {
      if (line.starts_with("160000 ")) paths.push_back(path_in(line, work_tree));
    }
    return paths;
  });
}

}  // namespace keepup
