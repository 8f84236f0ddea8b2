#include "workspace/stage/commits.h"

#include <fcntl.h>

#include <cstring>

#include "base/path.h"
#include "git/objects.h"
#include "git/run_git.h"

namespace keepup {
namespace {

bool is_hex_name(std::string_view text) {
  return text.size() >= 2 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// Nothing else is written out: `info/alternates`, for one, could lead git to another repository's objects.
bool is_object_file(const std::string& name) {
  if (!name.starts_with("pack/pack-"))
    return name.find('/') == 2 && is_hex_name(name.substr(0, 2)) && is_hex_name(name.substr(3));
  return (name.ends_with(".pack") || name.ends_with(".idx")) && is_hex_name(name.substr(10, name.rfind('.') - 10));
}

class CommitImport {
 public:
  CommitImport(ProjectHistory& history, GitLayout layout)
      : history_(history), layout_(std::move(layout)), scratch_(child_of(history.folder(), "import")) {
    remove_tree(scratch_);
    for (const char* name : {"unchecked", "checked"}) {
      for (const char* part : {"info", "pack"}) make_folders(cat(scratch_, '/', name, '/', part), 0700);
      write_file(cat(scratch_, '/', name, "/info/alternates"), cat(layout_.common, "/objects\n"), 0600);
    }
  }
  CommitImport(const CommitImport&) = delete;
  CommitImport& operator=(const CommitImport&) = delete;
  ~CommitImport() { remove_tree(scratch_); }

  std::map<std::string, FileState> bring(const FileChanges& changes, std::map<std::string, std::string> branches) {
    write_out_objects(changes);
    std::erase_if(branches, [&](const auto& branch) {
      return git("unchecked", {"rev-list", "--max-count=1", cat(branch.second, "^{commit}"), "--not", "--all"}).empty();
    });
    if (branches.empty()) return {};
    std::string tips;
    for (const auto& branch : branches) tips += cat(branch.second, '\n');
    std::string known;
    for (const std::string& tip : branch_tips(history_.workspace(), layout_)) known += cat('^', tip, '\n');
    git("checked", {"index-pack", "--strict", "--stdin"},
        git("unchecked", {"pack-objects", "--revs", "--local", "--quiet", "--stdout"}, tips + known));
    git("checked", {"rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"}, tips);

    const std::string& folder = history_.rules().git_folder;
    const FileState owner = FileState::of(file_info(layout_.common));
    std::map<std::string, FileState> files;
    const auto add = [&](const std::string& key, const std::string& content, mode_t mode) {
      files[key] = {.id = history_.contents().stored.add(content),
                    .mode = S_IFREG | mode,
                    .owner = owner.owner,
                    .group = owner.group,
                    .size = content.size()};
    };
    for (const std::string& name : list_folder(cat(scratch_, "/checked/pack")))
      add(cat(folder, "/objects/pack/", name), read_file(cat(scratch_, "/checked/pack/", name), SIZE_MAX).value_or(""),
          0444);
    for (const auto& [name, commit] : branches) add(cat(folder, "/refs/heads/", name), cat(commit, '\n'), 0644);
    return files;
  }

 private:
  void write_out_objects(const FileChanges& changes) const {
    const std::string objects = child_of(history_.rules().git_folder, "objects");
    for (const auto& [key, change] : beneath(changes, objects)) {
      const std::string name = key.substr(objects.size() + 1);
      if (!is_object_file(name) || !change.after.is_regular()) continue;
      const std::string path = cat(scratch_, "/unchecked/", name);
      make_folders(parent_of(path), 0700);
      const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
      if (!file) throw system_error(cat("cannot write ", path));
      history_.contents().write_to(change.after, file.get());
    }
  }

  std::string git(const char* objects, const Strings& arguments, const std::string& input = {}) const {
    auto result = run_git_in(history_.workspace(), layout_.own, arguments, input,
                             {{"GIT_OBJECT_DIRECTORY", child_of(scratch_, objects)}});
    if (result && result->status == 0) return std::move(result->out);
    const Strings said = split(result ? result->err : "git is not installed", '\n');
    throw Error(cat("the stage's commits do not pass git's checks: ", said.empty() ? "it took too long" : said.front()),
                "nothing was changed; 'keepup apply RUN -- .' brings the files alone");
  }

  ProjectHistory& history_;
  const GitLayout layout_;
  const std::string scratch_;
};

}  // namespace

std::map<std::string, FileState> commits_of_stage(ProjectHistory& history, const JoinedSteps& stage,
                                                  const std::string& head, const std::string& run) {
  constexpr std::size_t most_branches = 20;
  const std::string name = cat("keepup/", run);
  std::map<std::string, std::string> branches;
  if (is_hex_name(head)) branches[name] = head;
  // Work on a branch that HEAD has left again comes too, under a name of its own.
  for (const wire::RefChange& ref : stage.refs) {
    if (!ref.name.starts_with("refs/heads/") || !is_hex_name(ref.after) || ref.after == head) continue;
    const std::string own = replace_each(ref.name.substr(std::strlen("refs/heads/")), "/.", '-');
    branches[branches.empty() ? name : cat(name, '-', is_plain_name(own) ? own : cat(branches.size()))] = ref.after;
  }
  if (branches.size() > most_branches) {
    throw Error(cat("the stage has commits on more than ", most_branches, " branches"),
                "nothing was changed; 'keepup apply RUN -- .' brings the files alone");
  }
  if (branches.empty()) return {};
  GitLayout layout = git_layout(history.workspace());
  if (layout.common.empty() || key_for(layout.common, history.workspace()) != history.rules().git_folder)
    throw Error("the stage has commits, and the workspace no longer has its repository",
                "'keepup apply RUN -- .' brings the files alone");
  return CommitImport(history, std::move(layout)).bring(stage.changes, std::move(branches));
}

}  // namespace keepup
